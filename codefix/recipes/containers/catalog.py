"""The recipes for Dockerfiles, Compose and Kubernetes."""

from codefix.recipes.containers import compose_privileges, pods, root_user
from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = (
    compose_privileges.RECIPE,
    pods.PRIVILEGES,
    pods.SECCOMP,
    root_user.RECIPE,
)
