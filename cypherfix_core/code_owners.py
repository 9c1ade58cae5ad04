"""Who owns a file, by a CODEOWNERS file in GitHub's syntax or in Gitea's.

An owner is a login, a team as "organization/team", or on GitHub an email address.
"""

import codecs
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec import Struct

_NAME = r"\w[\w.-]{0,99}"
_ACCOUNT = re.compile(rf"{_NAME}(?:/{_NAME})?", re.ASCII)
_GITHUB_OWNER = re.compile(rf"@{_ACCOUNT.pattern}|\w[\w.%+'-]{{0,63}}@{_NAME}", re.ASCII)
_GITHUB_WORD = re.compile(r"(?:\\.|[^\s\\])+")
_GITEA_WORD = re.compile(r"#.*|(?:\\.|[^\s\\#])+")
_GLOB_PART = re.compile(r"\\.|\*+|.")
_ESCAPED = re.compile(r"\\(.)")
_LONGEST_PATTERN = 1_000


class OwnerRule(Struct, frozen=True, omit_defaults=True):
    pattern: str  # a regular expression
    owners: tuple[str, ...]
    is_negated: bool = False
    literal: str = ""  # every path that fits has this, which spares most rules their compiling

    def fits(self, path: str) -> bool:
        matches = _matcher(self.pattern)
        return matches is not None and matches(path) != self.is_negated


class CodeOwners(Struct, frozen=True, omit_defaults=True):
    rules: tuple[OwnerRule, ...] = ()
    last_match_wins: bool = False  # else every rule that fits adds its owners

    def of(self, paths: Iterable[str]) -> tuple[str, ...]:
        """Each owner once, whatever the letter case."""
        owners: dict[str, str] = {}
        for path in paths if self.rules else ():
            for name in self._of_file(path):
                owners.setdefault(name.lower(), name)
        return tuple(owners.values())

    def _of_file(self, path: str) -> Iterable[str]:
        rules = reversed(self.rules) if self.last_match_wins else self.rules
        fitting = (rule.owners for rule in rules if rule.literal in path and rule.fits(path))
        if self.last_match_wins:
            return next(fitting, ())
        return (name for owners in fitting for name in owners)


class Syntax(Struct, frozen=True):
    places: tuple[str, ...]  # the first of these files that exists is the only one read
    read_line: Callable[[str], OwnerRule | None]
    last_match_wins: bool

    def parse(self, content: bytes) -> CodeOwners:
        """A faulty line is passed over, as the forges do."""
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_wide else "utf-8-sig", "replace")
        rules = map(self.read_line, re.split(r"[\r\n]+", text))
        return CodeOwners(tuple(filter(None, rules)), self.last_match_wins)


def _github_rule(line: str) -> OwnerRule | None:
    """A pattern as in `.gitignore`, but without `!` and `[a-z]`. It may have no owner."""
    words = _GITHUB_WORD.findall(re.split(r"(?:^|\s)#", line)[0])
    if not words or not all(map(_GITHUB_OWNER.fullmatch, words[1:])):
        return None
    glob, owners = words[0], tuple(name.removeprefix("@") for name in words[1:])
    if glob.startswith(("!", "\\#")) or not glob.strip("/"):
        return None
    literal = max(re.split(r"\\.|[*?/]", glob), key=len)
    return OwnerRule(_glob_pattern(glob), owners, literal=literal)


def _glob_pattern(glob: str) -> str:
    *folders, last = glob.strip("/").split("/")
    if "/" not in glob.rstrip("/"):
        folders = ["**"]
    start = "".join("(?:.*/)?" if one == "**" else f"{_name_pattern(one)}/" for one in folders)
    # A folder's owners own all that is below it, but `docs/*` stops at that folder's own files.
    is_folder = glob.endswith("/") and last != "**"
    below = "/.*" if is_folder else "" if last == "*" else "(?:/.*)?"
    return f"(?s)^{start}{_name_pattern(last)}{below}$"


def _name_pattern(name: str) -> str:
    wildcards = {"*": "[^/]*", "?": "[^/]"}
    return "".join(wildcards.get(p[0]) or re.escape(p[-1]) for p in _GLOB_PART.findall(name))


def _gitea_rule(line: str) -> OwnerRule | None:
    """A regular expression for the whole path, which a leading `!` negates."""
    words = [_ESCAPED.sub(r"\1", one) for one in _GITEA_WORD.findall(line) if one[0] != "#"]
    names = (word.removeprefix("@") for word in words[1:])
    if not (owners := tuple(filter(_ACCOUNT.fullmatch, names))):
        return None
    return OwnerRule(f"^{words[0].removeprefix('!')}$", owners, words[0].startswith("!"))


@lru_cache(maxsize=8192)
def _matcher(pattern: str) -> Callable[[str], bool] | None:
    """A repository writes these. Pydantic's engine, like Gitea's, never backtracks; `re` does."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema  # `list` must not load it

    if len(pattern) > _LONGEST_PATTERN:
        return None
    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except SchemaError:
        return None


GITHUB = Syntax((".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"), _github_rule, True)
GITEA = Syntax(("CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS"), _gitea_rule, False)
