"""Finds the secrets in a text by their shapes, and leaves ordinary code alone."""

import re
from collections.abc import Iterator
from itertools import groupby

from cypherfix_core.masking.placeholders import can_be_credential

Span = tuple[int, int]

# Every repeat below is possessive, bounded or entered once per run of its characters, which keeps
# the time linear in hostile text.

# A token starts a word, or follows an escape or a colour code.
_TOKEN = re.compile(
    r"""(?:(?<![A-Za-z0-9]) | (?<=\\[nrt]) | (?<=%\w\w) | (?<=[\[;]\dm) | (?<=[\[;]\d\dm))(?:
        (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}+                            # AWS
      | gh[pousr]_[A-Za-z0-9]{30,}+ | github_pat_\w{30,}+ | glpat-[\w-]{20,}+
      | ghs_\d++_[\w.-]{30,}+                                            # a GitHub App's
      | (?:xox[abeoprs]|xapp)-\d[\w-]{9,}+                               # Slack
      | (?<=hooks\.slack\.com/services/)[\w/]{20,}+
      | (?:[rs]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}+                  # Stripe
      | AIza[\w-]{35,}+ | GOCSPX-[\w-]{20,}+ | ya29\.[\w-]{20,}+         # Google
      | sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}+ | sk-[A-Za-z0-9]{32,}+
      | (?:npm|hf)_[A-Za-z0-9]{34,}+ | pypi-AgE[\w-]{30,}+ | SG\.[\w-]{22}\.[\w-]{43,}+
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+                      # JWT
    )""",
    re.VERBOSE | re.ASCII,
)
_KEY_MARKER = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_KEY_PIECE = re.compile(r"(?:\\[nr])|(?P<piece>[A-Za-z0-9/][A-Za-z0-9+/]*+=*+)")
_KEY_LINE = re.compile(
    r"""[-+\s#>*]*+(?:\d{1,7}[\s:|]++)?(?:b?["'])?(?P<body>[A-Za-z0-9+/=]*+)
        (?:\\[nr])*+[\s"',+\\;)]*+
      | [-+\s"']*+(?:Proc-Type|DEK-Info|Version|Comment):.*+""",
    re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"://[^\s/:\"']*+:(?P<value>[^\s/\"']+)@")
_CURL_USER = re.compile(r"\s(?:-u|--user|--proxy-user)[ =]?[\"']?[^\s:\"']*+:(?P<value>[^\s\"']++)")
_AUTHORIZATION = re.compile(
    r"""(?:(?<![a-z])authorization\\?["']?\]?[ \t]*+[:=,][ \t]*+(?P<quote>\\?["'])?
           (?P<scheme>(?:basic|bearer|token|negotiate|ntlm|apikey|bot)[ ]++)?
         | \bbearer[ ]++)
        (?P<value>[\w.~+/-]{6,}+=*+)(?![(\[{])""",
    re.VERBOSE | re.IGNORECASE,
)
_COOKIES = re.compile(
    r"""(?:cookie\\?["']?:|--cookie|(?<=\s)-b)[ ]*+\\?["']?(?P<jar>[\w.-]++=[^\r\n"'\\]*+)""",
    re.VERBOSE | re.IGNORECASE,
)
_COOKIE = re.compile(r"(?:^|;)\s*+(?P<name>[\w.-]++)=(?P<value>[^;\s]++)")
_COOKIE_ATTRIBUTES = frozenset({"domain", "expires", "max-age", "path", "samesite"})

_KEYS = ("api", "secret", "access", "private", "auth", "signing", "encryption", "account")
_NAME = rf"""(?P<name>pass(?:word|wd|phrase)|pwd|(?<![a-z])pass|secret|token
    |(?:{"|".join(_KEYS)})[_-]?key)
    (?:_?\d|_base|_prod)?"""
_QUOTED = re.compile(
    _NAME
    + r"""(?:\\?["']\]?)?(?::[ ]?(?:str|bytes|string|Final)(?=[ ]?=))?
    (?:[ \t]*+(?:[=!]==?|:=|=>|[=:])[ \t]*+|(?<=--password)[ ]|(?<=--token)[ ])
    (?:[bru]|br|rb)?(?P<quote>\"\"\"|'''|\\?["'])
    (?P<value>(?:(?!(?P=quote))(?:[^\\\r\n]|\\.))++)(?P=quote)""",
    re.VERBOSE | re.IGNORECASE,
)
_BARE = re.compile(
    _NAME
    + r"""(?P<sign>=|[ \t]++=[ \t]++|:[ \t]++|(?<=--password)[ ]|(?<=--token)[ ])
    (?P<value>[^\s"'`=&;][^\s"'`&;]*+)(?P<last>(?=[ \t]*+(?:$|\r|\#)))?""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_STARTS_LINE = re.compile(r"\n[-+\s#]*+(?:\d++[\s:|]++)?(?:- )?[\w.-]*+\Z")
_STARTS_PARAMETER = re.compile(r"""(?:[?&;"']|\s--)[\w.-]*+\Z""")

# In `"password=" + value + "&"`, what lies between two quotes is code.
_BETWEEN_STRINGS = re.compile(r"""[\s,)\]}"'].*|[+.%|].*[+.(|,\[]\s*+""")
_CODE = re.compile(
    r"""[^(\[{]*+[(\[{].* | .*[,:)\]}\\] | [*!|>].* | [A-Za-z_]\w*+(?:(?:\??\.|->|::)\w++)++!?
      | [A-Za-z]*+\d?_\w*+ | [a-z]*+(?:[A-Z][a-z]++)++ | [A-Z]++
      | str|bytes|int|bool|string|text|any|object|unknown|number|boolean|required|optional""",
    re.VERBOSE,
)
_NAMED_LIKE_A_SECRET = re.compile(r"(?i:pass|pw|token|secret|key|hash)[A-Za-z]*+\d?\Z")


def may_hold_secret(text: str) -> bool:
    """Far quicker than `detected`, and false for most text."""
    return bool(_ANY_HINT.search(text.lower()))


def detected(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for hints, detector in _DETECTORS:
        for hint in hints:  # far cheaper than the patterns, and most text has none
            if hint in lowered:
                yield from detector(text)
                break


def _tokens(text: str) -> Iterator[Span]:
    return (match.span() for match in _TOKEN.finditer(text))


def _private_keys(text: str) -> Iterator[Span]:
    """A diff or a snippet may show only one end of a key, so each marker is followed inward."""
    markers = list(_KEY_MARKER.finditer(text))
    for index, marker in enumerate(markers):
        if marker[1] == "BEGIN":
            end = markers[index + 1].start() if index + 1 < len(markers) else len(text)
            yield from _key_body(text, _lines(text, marker.end(), end))
        else:
            start = markers[index - 1].end() if index else 0
            yield from _key_body(text, _lines(text, start, marker.start())[::-1])


def _lines(text: str, start: int, end: int) -> list[Span]:
    return [line.span() for line in re.compile(r"(?m)^.*|.+").finditer(text, start, end)]


def _key_body(text: str, lines: list[Span]) -> Iterator[Span]:
    """The first of the lines is the marker's own, on which JSON keeps a whole key."""
    pieces = [m.span() for line in lines[:1] for m in _KEY_PIECE.finditer(text, *line) if m[1]]
    pieces = [(a, b) for a, b in pieces if b - a >= 24 or text[b - 1 : b + 2] == "=\\n"]
    for line in lines[1:]:
        if not (match := _KEY_LINE.fullmatch(text, *line)):
            break
        if match["body"]:
            pieces.append(match.span("body"))
    if any(end - start >= 24 for start, end in pieces):
        yield from pieces


def _url_passwords(text: str) -> Iterator[Span]:
    return (m.span("value") for m in _URL_PASSWORD.finditer(text) if can_be_credential(m["value"]))


def _curl_users(text: str) -> Iterator[Span]:
    return (m.span("value") for m in _CURL_USER.finditer(text) if can_be_credential(m["value"]))


def _authorizations(text: str) -> Iterator[Span]:
    for match in _AUTHORIZATION.finditer(text):
        value = match["value"]
        is_literal = _looks_random(value) and (match["quote"] or not _CODE.fullmatch(value))
        if (match["scheme"] or is_literal) and can_be_credential(value):
            yield match.span("value")


def _cookies(text: str) -> Iterator[Span]:
    for header in _COOKIES.finditer(text):
        offset = header.start("jar")
        for cookie in _COOKIE.finditer(header["jar"]):
            value = cookie["value"]
            if cookie["name"].lower() in _COOKIE_ATTRIBUTES or len(value) < 6:
                continue
            if can_be_credential(value):
                yield offset + cookie.start("value"), offset + cookie.end("value")


def _assignments(text: str) -> Iterator[Span]:
    for match in _QUOTED.finditer(text):
        if _suits(match) and not _BETWEEN_STRINGS.fullmatch(match["value"]):
            yield match.span("value")
    for match in _BARE.finditer(text):
        if _suits(match) and _is_setting(match):
            yield match.span("value")


def _suits(assignment: re.Match[str]) -> bool:
    """Any word can be a password, but parsers have tokens too, and compilers have passes."""
    name, value = assignment["name"].lower(), assignment["value"]
    if name == "pwd" and value.startswith("/"):
        return False
    return can_be_credential(value) and (name not in ("token", "pass") or _looks_random(value))


def _is_setting(assignment: re.Match[str]) -> bool:
    """Whether a value without quotes is text (.env, YAML, INI, a URL) and not an expression."""
    value, sign, start = assignment["value"], assignment["sign"].strip(), assignment.start()
    before = "\n" * (start < 120) + assignment.string[max(0, start - 120) : start]
    is_line = assignment["last"] is not None and _STARTS_LINE.search(before)
    if assignment["sign"] in ("=", " ") and _STARTS_PARAMETER.search(before):
        return value[0] != "-" and (sign == "=" or _looks_random(value))
    if assignment["sign"] == "=" and assignment["name"].isupper():
        return not _CODE.fullmatch(value) or (_looks_random(value) and value.isidentifier())
    if _CODE.fullmatch(value):
        return False
    if sign == ":":
        return bool(is_line) or (before.lower().endswith("-") and _looks_random(value))
    return bool(is_line) and not value.isalpha() and not _NAMED_LIKE_A_SECRET.search(value[-20:])


def _looks_random(value: str) -> bool:
    if len(value) >= 20 and value.isalnum():
        return True
    return len(value) >= 6 and " " not in value and any(map(str.isdigit, value))


_TOKEN_HINTS = (
    *("akia", "asia", "abia", "acca", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-"),
    *("xox", "xapp-", "slack", "k_live", "k_test", "whsec", "aiza", "gocspx", "ya29", "sk-"),
    *("npm_", "hf_", "pypi-", "sg.", "eyj"),
)
_DETECTORS = (
    (_TOKEN_HINTS, _tokens),
    (("private key",), _private_keys),
    (("@",), _url_passwords),
    (("curl",), _curl_users),
    (("authorization", "bearer"), _authorizations),
    (("cookie", "curl"), _cookies),
    (
        ("pass", "pwd", "secret", "token", "_key", "-key", *(f"{kind}key" for kind in _KEYS)),
        _assignments,
    ),
)
_HINTS = sorted({hint for hints, _ in _DETECTORS for hint in hints})
# By first letter, which halves the time of a search.
_ANY_HINT = re.compile(
    "|".join(
        f"{re.escape(first)}(?:{'|'.join(re.escape(hint[1:]) for hint in hints)})"
        for first, hints in groupby(_HINTS, lambda hint: hint[0])
    )
)
