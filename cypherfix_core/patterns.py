"""The patterns by which people name rules and paths. Letter case never matters.

Each becomes a regular expression over `lines(...)`, which Python and PostgreSQL read alike.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.remediations import StandingRule

MAX_LENGTH = 500
MAX_STARS = 5  # each one multiplies the time that a mismatch can take

_STARS = re.compile(r"\*+")
_FOLDERS = "(?:[^\n]*/)?"


def rule_names(finding: Finding) -> tuple[str, ...]:
    """Every name that a rule pattern is tried on."""
    names = finding.rule, *finding.advisories, *finding.cwes, finding.weakness
    return tuple(filter(None, names))


@lru_cache(maxsize=4096)
def rule_pattern(text: str) -> re.Pattern[str]:
    """A whole name, or its end after a `.`, `/` or `:`. A `*` stands for anything."""
    name = _checked("rule", text)
    return re.compile("[\n./:]" + _with_stars(name, "[^\n]*") + "\n")


@lru_cache(maxsize=4096)
def path_pattern(text: str) -> re.Pattern[str]:
    """A file, or a folder with all below it. As in `.gitignore`, a bare name fits at any depth."""
    path = _checked("path", text).replace("\\", "/").rstrip("/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if not parts or ".." in parts:
        raise InputError(f"path {text!r}: name a file or folder inside the repository, as tests/")
    *folders, last = parts if "/" in path else ["**", *parts]
    start = "".join(
        _FOLDERS if one == "**" else _with_stars(one, "[^/\n]*") + "/" for one in folders
    )
    return re.compile("\n" + start + _with_stars(last, "[^/\n]*") + "[/\n]")


def fits(finding: Finding, rules: Collection[str] = (), paths: Collection[str] = ()) -> bool:
    """Whether it has one of the rules and lies in one of the paths. Giving none means any."""
    if rules:
        names = lines(rule_names(finding))
        if not any(rule_pattern(rule).search(names) for rule in rules):
            return False
    place = lines([finding.location.path] if finding.location else [])
    return not paths or any(path_pattern(path).search(place) for path in paths)


def first_covering(rules: Iterable[StandingRule], finding: Finding) -> StandingRule | None:
    applying = (rule for rule in rules if rule.repository in (None, finding.repository))
    return next((rule for rule in applying if fits(finding, rule.rules, rule.paths)), None)


def lines(values: Iterable[str]) -> str:
    """The values as one text, with a line feed on both sides of each."""
    return "\n" + "".join(folded(value).replace("\n", " ") + "\n" for value in values)


def folded(text: str) -> str:
    """PostgreSQL stores no NUL, and SQLite folds the case of ASCII alone."""
    return text.replace("\0", " ").casefold()


def _checked(kind: str, text: str) -> str:
    if not (pattern := text.strip()):
        raise InputError(f"{kind}: is empty")
    if len(pattern) > MAX_LENGTH or len(_STARS.findall(pattern)) > MAX_STARS:
        raise InputError(f"{kind}: may have {MAX_LENGTH} characters and {MAX_STARS} `*` at most")
    if not pattern.isprintable():
        raise InputError(f"{kind} {text!r}: has a character that cannot be printed")
    return folded(pattern)


def _with_stars(text: str, star: str) -> str:
    return star.join(map(re.escape, _STARS.split(text)))
