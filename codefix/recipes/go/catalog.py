"""The recipes for Go."""

from codefix.recipes.go import commands, cookies, randomness, sql, timeouts, tls
from codefix.recipes.interface import Recipe

RECIPES: tuple[Recipe, ...] = (
    commands.RECIPE,
    cookies.HTTP_ONLY,
    cookies.SECURE,
    randomness.RECIPE,
    sql.RECIPE,
    timeouts.RECIPE,
    tls.VERIFICATION,
    tls.VERSION,
)
