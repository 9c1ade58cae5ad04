"""Talking to models. `interface`, `tools` and `routes` are light; the rest loads the SDKs."""
