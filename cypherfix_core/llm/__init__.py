"""Talking to models. `interface` and `tools` are light; the rest loads the SDKs."""
