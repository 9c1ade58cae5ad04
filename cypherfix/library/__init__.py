"""The Python API, which `cypherfix` exports. Every command imports this, so it loads little."""
