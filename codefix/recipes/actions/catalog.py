"""The recipes for GitHub Actions."""

from codefix.recipes.actions import injection
from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = (injection.RECIPE,)
