"""The recipes for JavaScript and TypeScript."""

from codefix.recipes.interface import Recipe
from codefix.recipes.javascript import sql

RECIPES: tuple[Recipe, ...] = (sql.RECIPE,)
