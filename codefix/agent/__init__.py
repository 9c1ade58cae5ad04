"""The model-driven agent, for what recipes cannot fix."""
