"""The `attack` check: payloads go through a harness, before and after a change."""
