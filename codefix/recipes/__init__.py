"""Fixes common weaknesses in Python code by rewriting it, without a model."""
