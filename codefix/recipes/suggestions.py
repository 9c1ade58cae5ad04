"""Applies the fix that a scanner suggests, which is as untrusted as the rest of its report."""

import re
from collections.abc import Iterator, Sequence

from codefix.recipes.interface import Declined, Proposal, UnsureError
from codefix.recipes.splicing import Splice, combined, spliced
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Finding, Hunk

# The fixes of Semgrep's public rules illustrate more than they repair: they swap a hash under
# stored digests, name a user that does not exist, or turn the shell off for a whole command line.
_PUBLIC_RULE = re.compile(
    r"(^|\.)(ai|apex|bash|c|clojure|csharp|dockerfile|elixir|generic|go|html|java|javascript|json"
    r"|kotlin|ocaml|php|problem-based-packs|python|ruby|rust|scala|solidity|swift|terraform"
    r"|typescript|yaml)(\.[\w-]+){2,}$"
)
_SOUND_PUBLIC_RULES = (".use-of-weak-rsa-key", ".insufficient-dsa-key-size")

_PLACEHOLDER = re.compile(r"\$\.\.\.[A-Z]+|\$[A-Z]+\b|<[Yy]our\b|<your_|\bYOUR_[A-Z]+|\bTODO\b")
_STRING = re.compile(r""""[^"\n]*"|'[^'\n]*'""")
_QUALIFIER = re.compile(r"(?<![\w.$/-])([A-Za-z_]\w*)\.[A-Za-z_]")


def apply(findings: Sequence[Finding], path: str, content: bytes) -> Proposal:
    """For findings in one file, each of which has a suggestion."""
    text = content.decode(errors="surrogateescape")
    lines = _Lines(text)
    splices: list[Splice] = []
    fixed, declined = [], []
    for finding in findings:
        try:
            _check(finding, text)
            line = finding.location.line if finding.location else 0
            splices = combined(splices, [lines.splice(one, line) for one in finding.suggestion])
        except UnsureError as reason:
            why = f"{finding.tool}'s suggestion was not applied: {reason}"
            declined.append(Declined(finding.id, why, hint=_hint(finding)))
        else:
            fixed.append(finding)
    if not fixed:
        return Proposal((), Origin.SUGGESTION, "", (), tuple(declined))
    edit = Edit(path, content, spliced(text, splices).encode(errors="surrogateescape"))
    rules = listed(list(dict.fromkeys(f"{one.rule} ({one.tool})" for one in fixed)))
    summary = (
        f"Applied the scanner's own suggestion for {rules}. CypherFix did not write it, and cannot "
        "tell from the code whether legitimate input behaves as before."
    )
    ids = tuple(one.id for one in fixed)
    return Proposal((edit,), Origin.SUGGESTION, summary, ids, tuple(declined))


def _hint(finding: Finding) -> str:
    sides = (side for one in finding.suggestion for side in (("-", one.before), ("+", one.after)))
    return "\n".join(sign + line for sign, text in sides for line in text.split("\n"))


def _check(finding: Finding, text: str) -> None:
    is_public = finding.tool.startswith(("semgrep", "opengrep")) and _PUBLIC_RULE.search(
        finding.rule
    )
    if is_public and not finding.rule.endswith(_SOUND_PUBLIC_RULES):
        raise UnsureError("the fixes of its public rules often break the code around them")
    new = "\n".join(one.after for one in finding.suggestion)
    for mark in _PLACEHOLDER.findall(new):
        if mark not in text:
            raise UnsureError(f"`{mark}` in it stands for something that a person must fill in")
    for name in _unknown_names(new, text):
        raise UnsureError(f"it uses `{name}`, which the file does not import or define")


def _unknown_names(new: str, text: str) -> Iterator[str]:
    for name in _QUALIFIER.findall(_STRING.sub("", new)):
        is_imported = re.search(rf"\bimport\b.*\b{name}\b|\b{name}\b(?!\.)", new)
        if not is_imported and not re.search(rf"\b{name}\b", text):
            yield name


class _Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self._starts = [int(text.startswith("\ufeff")), *(n.end() for n in re.finditer("\n", text))]

    def splice(self, hunk: Hunk, line: int) -> Splice:
        """Where the finding's line leads, or else at the only place that reads the same."""
        lines = r"\r?\n".join(map(re.escape, hunk.before.split("\n")))
        pattern = re.compile(rf"{lines}(?=\r?$)", re.MULTILINE)
        index = line + hunk.offset - 1
        expected = self._starts[index : index + 1] if index >= 0 else []
        for starts in (expected, self._starts):
            found = [match for start in starts if (match := pattern.match(self._text, start))]
            if len(found) == 1:
                start, end = found[0].span()
                return Splice(start, end, hunk.after.replace("\n", self._newline(end)))
        raise UnsureError("the text that it replaces has changed since the scan")

    def _newline(self, at: int) -> str:
        near = self._text[at : at + 2] or self._text[self._starts[-1] - 2 : self._starts[-1]]
        return "\r\n" if near == "\r\n" else "\n"
