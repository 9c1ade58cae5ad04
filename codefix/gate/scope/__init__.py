"""The `scope` check, which refuses changes that weaken tests, scanners or CI."""
