"""Recipes for JavaScript and TypeScript."""
