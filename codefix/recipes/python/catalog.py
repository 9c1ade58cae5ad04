"""The recipes for Python."""

from codefix.recipes.interface import Recipe
from codefix.recipes.python import (
    archives,
    autoescape,
    cookies,
    csrf_tokens,
    evaluation,
    flask_debug,
    randomness,
    shell,
    temp_files,
    timeouts,
    tls,
    xml_parsing,
    yaml_loading,
)
from codefix.recipes.python.sql import recipe as sql

RECIPES: tuple[Recipe, ...] = (
    archives.RECIPE,
    autoescape.RECIPE,
    cookies.HTTP_ONLY,
    cookies.SECURE,
    csrf_tokens.RECIPE,
    evaluation.RECIPE,
    flask_debug.RECIPE,
    randomness.RECIPE,
    shell.RECIPE,
    sql.RECIPE,
    temp_files.RECIPE,
    timeouts.RECIPE,
    tls.RECIPE,
    xml_parsing.RECIPE,
    yaml_loading.RECIPE,
)
