"""Finds the secrets in a text by shape, name and position, and leaves ordinary code alone."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

from cypherfix_core.masking.assignments import assigned, is_code
from cypherfix_core.masking.literals import NEW_LINE, Span, argument, can_be_credential, pieces
from cypherfix_core.masking.names import NAME_HINTS, NameKind, looks_random

# How a list of arguments opens, in lower case, and which of them is the secret.
_CALLS = (
    (r"(?:auth|credentials?|creds)[\"']?[ ]?[=:]>?[ ]?[(\[]", 1, NameKind.PASSWORD),
    (r"(?:basic|digest|proxy|ntlm|plain|password)_?auth(?:entication)?\(", 1, NameKind.PASSWORD),
    (r"(?:credentials?(?:\.basic|\.create)?|userpassword)\(", 1, NameKind.PASSWORD),
    (r"(?:login|authenticate|\.auth|simple_bind(?:_s)?)\(", 1, NameKind.TOKEN),
    (r"\.login\(", 1, NameKind.PASSWORD),
    (
        r"(?:getconnection|new pdo|mysqli?(?:_p?connect)?|sequelize|plainauth)\(",
        2,
        NameKind.PASSWORD,
    ),
    (r"(?:jwt\.(?:sign|verify|encode|decode)|createhmac)\(", 1, NameKind.PASSWORD),
    (r"(?:hash_hmac|\bftp(?:_tls)?|create_(?:super)?user)\(", 2, NameKind.PASSWORD),
    (r"redis\(", 3, NameKind.PASSWORD),
    (r"(?:cookieparser|\bstripe(?:[\"']\))?)\(", 0, NameKind.TOKEN),
    (r"(?:hmac\.new|hmac\d{3}|fernet|secretkeyspec|signedstring)\(", 0, NameKind.PASSWORD),
)
_OPENINGS = [(re.compile(opening, re.I), index, kind) for opening, index, kind in _CALLS]
CALL_HINTS = (
    *("auth", "cred", "userpassword", "login", "simple_bind", "getconnection", "new pdo", "mysql"),
    *("sequelize", "jwt.", "hmac", "fernet", "secretkeyspec", "signedstring", "redis("),
    *("cookieparser", "ftp(", "ftp_tls(", "create_user", "create_superuser", "stripe"),
)

_WORD = r"""["']?(?P<value>[^\s"'-][^\s"']{0,200}+)"""
_OPTIONS = r"\b[^\n|;&]{0,200}?[ ]"
_ECHO = r"\becho (?:-n )?"
# Each with the words, in lower case, without which it cannot match.
PLACES = (
    (("@",), r"""://[^\s/:"']*+:(?P<value>[^\s/"']+)@"""),
    (("@tcp(", "@unix("), r"""(?<![\w.-])[\w.-]++:(?P<value>[^\s"':]{1,200})@(?:tcp|unix)\("""),
    (("oracle:",), r"oracle:\w++:\w++/(?P<value>[^\s@/]++)@"),
    (("curl",), r"""\s(?:-u|--user|--proxy-user)[ =]?["']?[^\s:"']*+:(?P<value>[^\s"']++)"""),
    (("mysql", "mariadb"), rf"\b(?:mysql|mariadb)\w{{0,8}}{_OPTIONS}-p{_WORD}"),
    (("sshpass",), rf"\bsshpass[ ]-p[ ]?{_WORD}"),
    ((" login", "mongo"), rf"\b(?:(?:docker|podman|az|oc) login|mongosh){_OPTIONS}-p[ ]{_WORD}"),
    (("redis-cli",), rf"\bredis-cli{_OPTIONS}-a[ ]{_WORD}"),
    (("sqlcmd",), rf"\bsqlcmd{_OPTIONS}-P[ ]?{_WORD}"),
    (("pass:",), rf"[ ]-pass(?:in|out)?[ ]pass:{_WORD}"),
    (("identified",), r"(?i)\bidentified(?: with \w++)? by \\?'(?P<value>[^'\\\n]++)"),
    # The secret comes before the word that shows it to be one.
    (("tochararray",), r""", ?"(?P<value>[^\s"]++)"\.toCharArray\(\)"""),
    ((".equals(",), r"""(?i)"(?P<value>[^\s"]++)"\.equals\([\w.]{0,40}(?:password|secret)[()]"""),
    (("chpasswd",), rf"""{_ECHO}["']?\w++:{_WORD}["']? ?\| ?(?:sudo )?chpasswd"""),
    (("-stdin",), rf"""{_ECHO}{_WORD}["']? ?\|[^\n|]{{0,200}}--password-stdin"""),
    (("value:",), rf"""- value: {_WORD}["']?{NEW_LINE}name: \w*(?:PASSWORD|SECRET|TOKEN|_KEY)\b"""),
    ((":5432:",), r"(?m)^[-+]? *+[\w.*-]++:5432:[\w*-]++:[\w*-]++:(?P<value>\S++)"),  # .pgpass
)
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


def in_calls(text: str) -> Iterator[Span]:
    for opening, index, kind in _OPENINGS:
        for call in opening.finditer(text):
            if (literal := argument(text, call.end(), index)) and kind.admits(literal["value"]):
                yield from pieces(literal)


def in_place(place: re.Pattern[str], text: str) -> Iterator[Span]:
    return (m.span("value") for m in place.finditer(text) if NameKind.PASSWORD.admits(m["value"]))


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


def _authorizations(text: str) -> Iterator[Span]:
    for match in _AUTHORIZATION.finditer(text):
        value = match["value"]
        is_literal = looks_random(value) and (match["quote"] or not is_code(value))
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


_TOKEN_HINTS = (
    *("akia", "asia", "abia", "acca", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-"),
    *("xox", "xapp-", "slack", "k_live", "k_test", "whsec", "aiza", "gocspx", "ya29", "sk-"),
    *("npm_", "hf_", "pypi-", "sg.", "eyj"),
)
_DETECTORS: tuple[tuple[tuple[str, ...], Callable[[str], Iterator[Span]]], ...] = (
    (_TOKEN_HINTS, _tokens),
    (("private key",), _private_keys),
    (("authorization", "bearer"), _authorizations),
    (("cookie", "curl"), _cookies),
    (NAME_HINTS, assigned),
    (CALL_HINTS, in_calls),
    *((hints, partial(in_place, re.compile(place))) for hints, place in PLACES),
)
_HINTS = sorted({hint for hints, _ in _DETECTORS for hint in hints})
# By first letter, which halves the time of a search.
_ANY_HINT = re.compile(
    "|".join(
        f"{re.escape(first)}(?:{'|'.join(re.escape(hint[1:]) for hint in hints)})"
        for first, hints in groupby(_HINTS, lambda hint: hint[0])
    )
)
