"""The recipes for Dockerfiles, Compose and Kubernetes."""

from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = ()
