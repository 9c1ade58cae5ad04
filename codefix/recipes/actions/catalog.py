"""The recipes for GitHub Actions."""

from codefix.recipes.actions import credentials, injection, permissions, pinning
from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = (
    credentials.RECIPE,
    injection.RECIPE,
    permissions.RECIPE,
    pinning.RECIPE,
)
