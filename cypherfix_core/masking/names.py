"""Finds the names of secrets, and says which values each kind of name can have."""

import re
import string
from collections.abc import Iterator
from enum import Enum, auto

from cypherfix_core.masking.literals import can_be_credential

NAME_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "salt", "pepper", "_pat")

_LONGEST_NAME = 80
_IN_NAMES = string.ascii_letters + string.digits + "_.-"

# A name is judged by its end: `db_password` holds a secret, and `password_field` does not.
_ENDING = re.compile(
    r"""(?P<word>pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|auth|cred(?:ential)?
        |salt|pepper|_pat)s?
    (?:[_.-]?(?:v?\d\d?|base(?:64)?|b64|hex|value|str(?:ing)?|bytes|plain(?:text)?|default
        |prod(?:uction)?|live|staging|dev|test|old|new|confirm(?:ation)?)){0,2}
    (?![a-z0-9_])""",
    re.VERBOSE,
)
_ENDING_IN_ANY_CASE = re.compile(_ENDING.pattern, re.VERBOSE | re.IGNORECASE | re.ASCII)
_PASSWORDS = frozenset({"password", "passwd", "passphrase", "passcode", "pwd", "secret"})
_SECRET_KEY = re.compile(r"(?:api|secret|access|private|auth|signing|encryption|account)[_.-]?\Z")
_PASS_WORD = re.compile(r"(?:require|store|key|db|admin|root|smtp|mail|user|bind|master)[_.-]?\Z")
_LOOKUP_KEY = re.compile(
    r"""(?:cache|sort|primary|foreign|pub(?:lic)?|partition|row|idempotency|object|storage|hot
        |translation|i18n|message|lock|routing|config|meta|group|project|mon|tur|hoc)[_.-]?\Z""",
    re.VERBOSE,
)
# `public_key_token` is an assembly's, and a page's token is a bookmark.
_OPEN_TOKEN = re.compile(r"(?:publickey|page|next|continuation)[_.-]?\Z")
_LABEL = re.compile(r"(?i)(?<=d)s|[_.-]?confirm")  # as often a form's words as a password
_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]++|[A-Z]++)?\d{0,4}(?:[\W_]++|\Z))++")


class NameKind(Enum):
    PASSWORD = auto()  # any word can be one
    TOKEN = auto()  # parsers have tokens too, and compilers have passes
    KEY = auto()  # most keys only look something up

    def admits(self, value: str) -> bool:
        if self is NameKind.TOKEN and not looks_random(value):
            return False
        if self is NameKind.KEY and not _looks_generated(value):
            return False
        return can_be_credential(value)


def name_endings(text: str) -> Iterator[re.Match[str]]:
    """The last word of each name that may be a secret's."""
    lowered = text.lower()  # searched several times faster, if that moved nothing
    is_aligned = len(lowered) == len(text)
    return _ENDING.finditer(lowered) if is_aligned else _ENDING_IN_ANY_CASE.finditer(text)


def name_start(text: str, ending: re.Match[str]) -> int:
    start = max(0, ending.start() - _LONGEST_NAME)
    return start + len(text[start : ending.start()].rstrip(_IN_NAMES))


def kind_of(text: str, ending: re.Match[str]) -> NameKind | None:
    word, at = ending["word"].lower(), ending.start()
    before = text[name_start(text, ending) : at]
    first = before.lower().replace("_key_", "key")
    is_word = not before[-1:].isalpha() or (before[-1].islower() and text[at].isupper())
    if word in _PASSWORDS and _LABEL.match(text, ending.end("word")):
        return NameKind.TOKEN
    if word in _PASSWORDS or (word == "key" and _SECRET_KEY.search(first)):
        return NameKind.PASSWORD
    if word in ("pass", "pw") and _PASS_WORD.search(first):
        return NameKind.PASSWORD
    if word == "token":
        if text[ending.end() - 1] in "sS":  # a count of them
            return NameKind.KEY
        return None if _OPEN_TOKEN.search(first) else NameKind.TOKEN
    if word == "key":
        if _LOOKUP_KEY.search(first):
            return None
        is_setting = before.strip("_.-").isupper() and text[at : ending.end()].isupper()
        return NameKind.TOKEN if is_setting else NameKind.KEY
    return NameKind.TOKEN if is_word or word == "_pat" else None


def looks_random(value: str) -> bool:
    if len(value) >= 20 and value.isalnum():
        return True
    return len(value) >= 6 and " " not in value and any(map(str.isdigit, value))


def _looks_generated(value: str) -> bool:
    """Not words and numbers, as in `user.address_2`."""
    return len(value) >= 10 and looks_random(value) and not _WORDS.fullmatch(value[:200])
