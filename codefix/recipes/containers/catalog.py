"""The recipes for Dockerfiles, Compose and Kubernetes."""

from codefix.recipes.containers import compose_privileges, pod_privileges, root_user
from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = (compose_privileges.RECIPE, pod_privileges.RECIPE, root_user.RECIPE)
