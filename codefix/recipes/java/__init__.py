"""Recipes for Java."""
