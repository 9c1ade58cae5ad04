"""Looks for a page's script that reads a cookie, and that `HttpOnly` would break."""

import re
from typing import Any

from codefix.recipes.rewriting import Source

_SCRIPTS = (
    *(".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue", ".svelte", ".astro", ".html", ".htm"),
    *(".ejs", ".pug", ".jade", ".hbs", ".handlebars", ".njk", ".jsp", ".ftl", ".vm"),
)
_READS = (
    r"document\.cookie|\$\.cookie\b|\$cookies\b|\b(Cookies|[cC]ookieS(ervice|tore))\.get"
    r"|\b(get|use|parse)Cookies?\(|\b(js|react|universal|vue|ng[xy])-cookie"
)


def script_doubt(source: Source[Any], name: str) -> str:
    """Why a script may need the cookie, or "" if none in the repository can."""
    if re.search(r"(?i)[cx]srf", name):
        return f"scripts read `{name}` to send it back in a header"
    # The name may reach the reader through any constant, so one reader of any cookie is enough.
    for path in source.search(_READS, _SCRIPTS).values():
        return f"{path} reads cookies in the browser, and may need `{name}`"
    return ""
