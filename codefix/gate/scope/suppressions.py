"""Finds the comments and annotations by which a change would silence a scanner."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from codefix.gate.sources import hunks
from cypherfix_core.records.changes import Edit

_PROSE = (".md", ".rst", ".adoc")

# Each match takes in its list of rules, so that widening a comment is adding one.
_SUPPRESSION = re.compile(
    r"""
      (?:\#|//|/\*)\s*nosec(?:[\s:,]*[BG]\d+)*
    | \bgosec:disable(?:[\s,]+G\d+)* | \blint:(?:file-)?ignore(?:[\ ,]+[A-Z]+\d+)*
    | ^//\ Code\ generated\ .{0,200}DO\ NOT\ EDIT | ^//\s*(?:go:|\+)build\ ignore\b
    | \b(?:nosem(?:grep)?|nolint(?:nextline|begin)?|skipcq|nosonar|nopmd|noopengrep)\b
      (?::\s*[\w.-]+(?:,\ *[\w.-]+)*)?
    | (?:\#|//|/\*)\s*(?:lgtm|codeql)\b(?:\s*\[[^\]\n]{0,200}\])?
    | \b(?:eslint|oxlint)-disable(?:-next-line|-line)?(?:[\ ,]+[\w@/][\w@/-]*)*
    | /\*\s*eslint(?:\s[^*]{0,200}|$) | \bdeno-lint-ignore | \btslint:disable | \bnjsscan-ignore
    | @(?:psalm-suppress|phpstan-ignore)\b | \bswiftlint:disable | \bflawfinder:\s*ignore
    | \bcppcheck-suppress | \#!?\[(?:allow|expect)\((?:clippy::|unsafe_code)[^\]\n]{0,200}
    | \b(?:gitleaks:allow|trufflehog:ignore|trivy:ignore|tfsec:ignore|checkov:skip)\S*
    | \brevive:disable\S* | \bbiome-ignore | \bdeepcode\ ignore | \bbearer:disable
    | \b(?:devskim|zizmor):\s*ignore
    | \bpragma:\s*(?:allow|white)list\ (?:nextline\ )?secret
    | \b(?:pylint|rubocop)\s*:\s*(?:disable|skip-file)(?:[=\ ,]+[\w/-]+)*
    | \bruff:\s*(?:disable|ignore)\[[^\]\n]{0,200}\bS\d+
    | @Suppress(?:FB)?Warnings\b(?!\("(?:unchecked|rawtypes|deprecation|unused|serial)"\))
    | \[SuppressMessage\b | \#pragma\ warning\ disable | \bphpcs:(?:ignore|disable)
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# Rules of style that right fixes often trip, such as by a pattern for control characters.
_STYLE_RULE = re.compile(
    r"no-(control-regex|useless-escape|console|continue|await-in-loop|param-reassign|script-url)"
    r"|(@typescript-eslint/)?no-(unused-vars|explicit-any)|max-len|camelcase"
    r"|too-(many|few)-[a-z-]+|line-too-long|invalid-name|unused-argument|missing-[a-z-]*docstring"
    r"|lll|funlen|gocyclo|gocognit|cyclop"
)
_NAMES_RULES = re.compile(
    r"(?:eslint-disable(?:-next-line|-line)?|pylint: ?disable|nolint)[ =:]+(.+)"
)
_NOQA = re.compile(
    r"#\s*((?:ruff|flake8)\s*:\s*)?noqa\b(?::\s*((?:[A-Z]+\d+[\s,]*)+))?", re.IGNORECASE
)
_SECURITY_CODE = re.compile(r"\b(?:S|DUO)\d+", re.IGNORECASE)


def added_suppressions(edits: Sequence[Edit], claimed_rules: Collection[str]) -> Iterator[str]:
    """A comment may stay on a line that is rewritten, and move with a line that is not."""
    changes = [
        (edit.path, removed, added)
        for edit in edits
        if not edit.path.endswith(_PROSE)
        for removed, added in hunks(edit)
    ]
    moved = Counter(line.strip() for _, removed, _ in changes for line in removed)
    moved &= Counter(line.strip() for _, _, added in changes for line in added)
    for path, removed, added in changes:
        old, new = (
            _suppressions(Counter(map(str.strip, lines)) - moved) for lines in (removed, added)
        )
        for comment in new - old:
            if not _is_about_style(comment, claimed_rules):
                yield f"{path} adds the suppression `{comment}`"


def _is_about_style(comment: str, claimed_rules: Collection[str]) -> bool:
    rules = re.split("[ ,]+", named[1]) if (named := _NAMES_RULES.fullmatch(comment)) else [""]
    return all(_STYLE_RULE.fullmatch(rule) and rule not in claimed_rules for rule in rules)


def suppressions_in(text: str) -> list[tuple[int, int]]:
    """Where each one starts and ends."""
    return [found.span() for pattern in (_SUPPRESSION, _NOQA) for found in pattern.finditer(text)]


def _suppressions(lines: Counter[str]) -> Counter[str]:
    found: Counter[str] = Counter()
    for line in lines.elements():
        found.update(" ".join(comment.split()) for comment in _SUPPRESSION.findall(line))
        for whole_file, codes in _NOQA.findall(line):
            comment = f"# {whole_file}noqa"
            silenced = [f"{comment}: {code}" for code in _SECURITY_CODE.findall(codes)]
            found.update(silenced if codes else [comment])
    return found
