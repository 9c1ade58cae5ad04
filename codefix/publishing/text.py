"""The words of commits and pull requests. Whatever came from outside stays plain text in them."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from cypherfix_core.records.changes import Change, Result
from cypherfix_core.records.remediations import Remediation

MAX_TITLE = 200
MAX_BODY = 60_000  # GitHub refuses more than 65,536
MAX_EVIDENCE = 3_000

_MARKS = {Result.PASSED: "✅", Result.FAILED: "❌", Result.SKIPPED: "⚪"}
_CODE_SPAN = re.compile(r"(`[^`]+`)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&~!|$]|^[-+=#]")
_REFERENCE = re.compile(r"(@|#|\bGH-|/issues/|/pull/)(?=\w)", re.IGNORECASE)
_CI_DIRECTIVE = re.compile(r"\[(?=(?:skip|ci|no|actions) )", re.IGNORECASE)


class Entry(Struct, frozen=True):
    """One commit of a branch."""

    remediation: Remediation
    change: Change


def title(entries: Sequence[Entry]) -> str:
    more = f" (and {len(entries) - 1} more)" if len(entries) > 1 else ""
    return f"fix: {_inert(entries[0].remediation.title)[:MAX_TITLE]}{more}"


def commit_message(entry: Entry) -> str:
    checks = ", ".join(f"{check.name} {check.result}" for check in entry.change.verdict.checks)
    return (
        f"{title([entry])}\n\n{_inert(entry.change.summary)}\n\n"
        f"Checks: {checks}\nVerified: {'yes' if entry.change.verdict.verified else 'no'}\n"
        f"CypherFix-Remediation: {entry.remediation.id}\n"
    )


def body(entries: Sequence[Entry]) -> str:
    parts = []
    if any(entry.change.is_draft for entry in entries):
        parts.append("**This is a draft:** part of it is not verified, or some findings stay open.")
    if len(entries) > 1:
        parts.append(f"These {len(entries)} changes would conflict, so they come as a commit each.")
    room = MAX_BODY
    for shown, entry in enumerate(entries):
        section = "\n\n".join(_section(entry))
        if (room := room - len(section)) < 0:
            parts.append(f"{len(entries) - shown} more did not fit; each commit lists its checks.")
            break
        parts.append(section)
    return "\n\n".join(parts)


def _section(entry: Entry) -> Iterator[str]:
    remediation, change = entry.remediation, entry.change
    facts = [f"{remediation.severity} severity", f"score {remediation.score}"]
    yield f"## {_prose(remediation.title)}"
    yield _prose(" · ".join([*facts, *remediation.cves, *remediation.cwes, remediation.id]))
    yield _prose(remediation.description)
    yield f"**The change.** {_prose(change.summary)}"
    standing = "Verified" if change.verdict.verified else "Not verified"
    yield f"**{standing}:** {_prose(change.verdict.reason)}"
    yield "| Check | Result | Detail |\n|---|---|---|\n" + "\n".join(
        f"| {check.name} | {_MARKS[check.result]} {check.result} | {cell(check.detail)} |"
        for check in change.verdict.checks
    )
    if change.left_open:
        yield "**Still open**"
        yield "\n".join(f"- {_prose(line)}" for line in change.left_open)
    yield "**Evidence**"
    yield _fenced(remediation.evidence[:MAX_EVIDENCE])


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _inert(text: str) -> str:
    """One line that mentions nobody, closes no issue and skips no CI."""
    return _CI_DIRECTIVE.sub("[\u200b", _REFERENCE.sub("\\1\u200b", _one_line(text)))


def _prose(text: str) -> str:
    """Keeps `code spans`, which are inert already, and escapes all other markup."""
    pieces = _CODE_SPAN.split(re.sub("``+", "'", _one_line(text)))
    pieces[::2] = [_MARKUP.sub(r"\\\g<0>", _REFERENCE.sub("\\1\u200b", p)) for p in pieces[::2]]
    return "".join(pieces)


def cell(text: str) -> str:
    return _prose(text.replace("|", "¦"))  # even inside a code span, a bar would end the cell


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
