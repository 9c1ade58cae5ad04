"""Finds common weaknesses and fixes them by rewriting the code, without a model."""
