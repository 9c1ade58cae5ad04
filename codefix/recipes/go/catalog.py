"""The recipes for Go."""

from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = ()
