"""Recipes for GitHub Actions."""
