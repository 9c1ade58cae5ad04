"""Reads string literals and argument lists, and tells a credential from a placeholder."""

import ipaddress
import re
from collections.abc import Iterator

_LONGEST_PLACEHOLDER = 300

_PLACEHOLDER = re.compile(
    r"""\W*+ | (?P<repeated>.)(?P=repeated)*+ | \d{1,3} | <.*> | \$\(.* | [:@$][a-z_]++ | \$\d
      | .*(?:\{[\w.\[\]'"()!:-]*+\}|\{\{|\$\{|%\(\w++\)|<%|\*\*\*|x{5}|\[masked\]|\.\.\.).*
      | (?:.*[\W_])?%[sdr](?:\W.*)?
      | (?=\D*+\Z)(?:.*[\W_])?(?:your|example|placeholder|dummy|sample|redacted|todo)(?:[\W_].*)?
      | (?=.*\s)(?:.*[.:?]|.*\b(?:password|token)s?\b.*)          # a sentence
      | https?://[\w.:-]++(?:/(?-i:[a-z_.-]){0,20}+\d?)*+
      | (?:(?:my|the|new|old|test|wrong|invalid|api|access)[_ -]?)?
        (?:pass(?:word|wd)?|pwd?|secret|token|key|secret[_ -]?key)
      | (?:change|replace)[_ -]?(?:me|it|this).*
      | none|null|nil|true|false|undefined|test|bearer""",
    re.VERBOSE | re.IGNORECASE,
)
# The name of a variable that holds the secret is not the secret.
_VARIABLE = re.compile(r"\$[A-Z_][A-Z0-9_]*+|%[A-Z_]++%|[A-Z]++(?:_[A-Z]++)++")
Span = tuple[int, int]

# A line may start with a diff's sign or with its number.
NEW_LINE = r"(?:[ \t]*+\\?\r?\n[-+]?(?:\d{1,7}[ \t:|](?![ ]*+[=:]))?[ \t]*+)"
GAP = rf"{NEW_LINE}?[ \t]*+"
STRING = r"""(?:[bruL@]|br|rb)?(?P<quote>\"\"\"|'''|\\?["']|`|&quot;)
    (?P<value>(?:(?!(?P=quote))(?:[^\\\r\n]|\\.))++)(?P=quote)"""

_MOST_PIECES = 100
_LONGEST_CALL = 600

_NEXT_PIECE = re.compile(rf"{GAP}(?:[+.]{GAP})?{STRING}(?![ \t]*+[:=])", re.VERBOSE)
_NEXT_ITEM = re.compile(rf"[ \t]*+,{GAP}{STRING}(?![ \t]*+[:=])", re.VERBOSE)
# A literal may be wrapped, as in `[]byte("x")`. In `getenv("X")` it is only a name.
_WRAPPER = r"[\w.:\[\]]{1,40}(?i:(?<!env)(?<!environ\.get)(?<!getProperty))\("
_ARGUMENT = re.compile(rf"{GAP}(?:{_WRAPPER})?{STRING}", re.VERBOSE)
_PUNCTUATION = re.compile(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|[()\[\]{},]""")
# In `"password=" + value + "&"`, what lies between two quotes is code.
_BETWEEN_STRINGS = re.compile(r"""[\s,)\]}"'].*|[+.%|].*[+.(|,\[]\s*+""")


def can_be_credential(value: str) -> bool:
    """False for a match that opens nothing: a blank, a placeholder, a sentence, an address."""
    value = value.strip()
    if len(value) > _LONGEST_PLACEHOLDER:
        return True
    if len(value) < 3 or _PLACEHOLDER.fullmatch(value) or _VARIABLE.fullmatch(value):
        return False
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return True
    return False


def pieces(first: re.Match[str], is_list: bool = False) -> Iterator[Span]:
    """A secret's literal, and those that continue it or that follow it in a list."""
    if _BETWEEN_STRINGS.fullmatch(first["value"]):
        return
    yield first.span("value")
    last = first
    for _ in range(_MOST_PIECES):
        piece = (_NEXT_ITEM if is_list else _NEXT_PIECE).match(first.string, last.end())
        if not piece or piece["quote"] != first["quote"]:
            return
        if can_be_credential(piece["value"]) and not _BETWEEN_STRINGS.fullmatch(piece["value"]):
            yield piece.span("value")
        last = piece


def argument(text: str, start: int, index: int) -> re.Match[str] | None:
    """The literal at this index of the arguments that begin at `start`, if it is one."""
    depth = 0
    for mark in _PUNCTUATION.finditer(text, start, start + _LONGEST_CALL):
        if not index or depth < 0:
            break
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if mark[0] == "," and not depth:
            index, start = index - 1, mark.end()
    return None if index else _ARGUMENT.match(text, start)
