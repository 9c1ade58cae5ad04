"""The recipes for JavaScript and TypeScript."""

from codefix.recipes.interface import Recipe
from codefix.recipes.javascript import cookies, randomness, shell, sql, tls, xml_parsing

RECIPES: tuple[Recipe, ...] = (
    cookies.HTTP_ONLY,
    cookies.SECURE,
    randomness.RECIPE,
    shell.RECIPE,
    sql.RECIPE,
    tls.RECIPE,
    xml_parsing.RECIPE,
)
