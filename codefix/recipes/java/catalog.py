"""The recipes for Java."""

from codefix.recipes.interface import Recipe
from codefix.recipes.java import cookies, randomness, sql, temp_files, xml_parsing, yaml_loading

RECIPES: tuple[Recipe, ...] = (
    cookies.HTTP_ONLY,
    cookies.SECURE,
    randomness.RECIPE,
    sql.RECIPE,
    temp_files.RECIPE,
    xml_parsing.RECIPE,
    yaml_loading.RECIPE,
)
