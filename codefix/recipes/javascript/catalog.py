"""The recipes for JavaScript and TypeScript."""

from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = ()
