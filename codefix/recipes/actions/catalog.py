"""The recipes for GitHub Actions."""

from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = ()
