"""Recipes for Go."""
