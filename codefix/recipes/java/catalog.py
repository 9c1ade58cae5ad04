"""The recipes for Java."""

from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = ()
