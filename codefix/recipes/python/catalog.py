"""The recipes for Python."""

from codefix.recipes.interface import Recipe
from codefix.recipes.python import (
    autoescape,
    evaluation,
    flask_debug,
    randomness,
    shell,
    temp_files,
    timeouts,
    tls,
    yaml_loading,
)
from codefix.recipes.python.sql import recipe as sql

RECIPES: tuple[Recipe, ...] = (
    autoescape.RECIPE,
    evaluation.RECIPE,
    flask_debug.RECIPE,
    randomness.RECIPE,
    shell.RECIPE,
    sql.RECIPE,
    temp_files.RECIPE,
    timeouts.RECIPE,
    tls.RECIPE,
    yaml_loading.RECIPE,
)
