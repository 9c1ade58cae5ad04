"""Writes the text of commits and pull requests, and escapes whatever came from outside."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.prose import listed, visible
from cypherfix_core.records.changes import Assurance, Change, Harness, Origin, Result, Revision
from cypherfix_core.records.remediations import Remediation

MAX_TITLE = 200
MAX_BODY = 60_000  # GitHub refuses more than 65,536
MAX_EVIDENCE = 3_000
MAX_HARNESSES = 12_000  # of one change, with their ordinary inputs
MOST_FILES_NAMED = 5
TRAILER = "CypherFix-Remediation: "

_MARK = "<!-- CypherFix: {} -->"
_PLACEHOLDER = re.compile(r"\{(title|severity|id)\}")
_UPGRADE = re.compile(r"(Upgrade .+?) to \d\S*(.*)")
_MARKS = {Result.PASSED: "✅", Result.FAILED: "❌", Result.SKIPPED: "⚪"}
_ASSURANCE_MARKS = {
    Assurance.VERIFIED: "🟢",
    Assurance.REGRESSION_TESTED: "🔵",
    Assurance.NOT_VERIFIED: "🟠",
}
_CODE_SPAN = re.compile(r"(`[^`]+`)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&~!|$]|^[-+=#]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
_REFERENCE = re.compile(r"(@|#|\bGH-|/issues/|/pull/)(?=\w)", re.IGNORECASE)
_CI_DIRECTIVE = re.compile(r"\[(?=(?:skip|ci|no|actions) )", re.IGNORECASE)


class BranchChange(Struct, frozen=True):
    """One commit of a branch."""

    remediation: Remediation
    change: Change

    @property
    def title(self) -> str:
        """Triage names the lowest version with the fixes, which a change may have to pass over."""
        title, made = self.remediation.title, self.change.upgraded_to
        if self.change.manifests and (found := _UPGRADE.fullmatch(title)):
            return f"{found[1]}{made and f' to {made}'}{found[2]}"
        return title


class Wording(Struct, frozen=True):
    """Without details, it says which files change and how the checks ended, and nothing else."""

    template: str
    is_detailed: bool
    is_private: bool = False  # a harness shows how to attack code that is not fixed yet

    def title(self, entries: Sequence[BranchChange]) -> str:
        first = entries[0].remediation
        subject = entries[0].title if self.is_detailed else _discreet_title(entries[0].change)
        values = {"title": subject, "severity": first.severity, "id": first.id}
        filled = _PLACEHOLDER.sub(lambda found: values[found[1]], self.template)
        more = f" (and {len(entries) - 1} more)" if len(entries) > 1 else ""
        return _inert(filled)[:MAX_TITLE] + more

    def commit_message(self, entry: BranchChange) -> str:
        """Its last line is different for each change and each revision."""
        verdict, revision = entry.change.verdict, entry.change.further_revision
        words = revision.note if revision else entry.change.summary
        summary = f"{_inert(words)}\n\n" if self.is_detailed else ""
        checks = ", ".join(f"{check.name} {check.result}" for check in verdict.checks)
        return (
            f"{self.title([entry])}{' (revised)' if revision else ''}\n\n{summary}"
            f"Checks: {checks}\nVerified: {'yes' if verdict.verified else 'no'}\n"
            f"{TRAILER}{entry.remediation.id}\n"
        ) + (f"CypherFix-Revision: {revision.id}\n" if revision else "")

    def reply(self, change: Change, revision: Revision) -> str:
        """Tells a pull request's reviewers what a further commit changes."""
        files = [f"`{path}`" for path in revision.paths[:MOST_FILES_NAMED]]
        if more := len(revision.paths) - len(files):
            files.append(f"{more} more")
        note = f" {_prose(revision.note)}" if self.is_detailed else ""
        assurance = change.verdict.assurance
        standing = f"{_ASSURANCE_MARKS[assurance]} **{assurance}**"
        return (
            f"Revised {_prose(listed(files))} in a further commit.{note}"
            f"\n\nThe whole change was checked again: {standing}."
        )

    def body(self, entries: Sequence[BranchChange]) -> str:
        parts = [_MARK.format(" ".join(entry.remediation.id for entry in entries))]
        if any(entry.change.is_draft for entry in entries):
            parts.append(
                "**This is a draft:** part of it is not verified, or some findings stay open."
            )
        if len(entries) > 1:
            are_upgrades = all(entry.change.is_tool_upgrade for entry in entries)
            why = "upgrades were made together" if are_upgrades else "changes would conflict"
            parts.append(f"These {len(entries)} {why}, so they come as a commit each.")
        if files := sorted(
            {p for one in entries if one.change.manifests for p in one.change.paths}
        ):
            parts.append(
                f"**If another change to {_prose(listed(files))} is merged first, do not merge this"
                " as it is,** even if git would: the two were not tested together. `cypherfix sync`"
                " then makes and tests it again, unless a person has committed to this branch."
            )
        room = MAX_BODY - len(parts[0])
        for shown, entry in enumerate(entries):
            section = "\n\n".join(self._paragraphs(entry))
            if (room := room - len(section)) < 0:
                left = len(entries) - shown
                parts.append(f"{left} more did not fit; each commit lists its checks.")
                break
            parts.append(section)
        return "\n\n".join(parts)

    def _paragraphs(self, entry: BranchChange) -> Iterator[str]:
        if not self.is_private and entry.change.harnesses:
            entry = _without_payloads(entry)
        yield from _section(entry) if self.is_detailed else _discreet_section(entry)
        if self.is_private and entry.change.harnesses:
            shown = "\n\n".join(map(_harness, entry.change.harnesses))
            too_long = f"The harness is long; see `cypherfix show {entry.remediation.id}`."
            yield shown if len(shown) <= MAX_HARNESSES else too_long


def check_template(template: str) -> None:
    if len(template) > MAX_TITLE or not template.isprintable() or not template.strip():
        raise InputError(f"pull request title: not one line of at most {MAX_TITLE} characters")
    if set("{}") & set(_PLACEHOLDER.sub("", template)):
        raise InputError("pull request title: its placeholders are {title}, {severity} and {id}")


def marked_ids(body: str) -> tuple[str, ...]:
    """The remediations in a pull request, by a line that comes before any text from outside."""
    found = re.match(_MARK.format(r"([\w -]+)"), body)
    return tuple(found[1].split()) if found else ()


def _without_payloads(entry: BranchChange) -> BranchChange:
    """An attack that did not pass may quote an input that the changed code still mishandles."""
    verdict, more = entry.change.verdict, f"see `cypherfix show {entry.remediation.id}`"
    checks = tuple(
        replace(one, detail=more) if (one.name, one.result) == ("attack", Result.SKIPPED) else one
        for one in verdict.checks
    )
    verdict = replace(verdict, checks=checks, reason=verdict.reason if verdict.verified else more)
    return replace(entry, change=replace(entry.change, verdict=verdict))


def _discreet_title(change: Change) -> str:
    first, *others = change.paths or ("the code",)
    verb = "Update dependencies in" if change.origin is Origin.UPGRADE else "Update"
    return f"{verb} {first}{f' and {len(others)} more' if others else ''}"


def _discreet_section(entry: BranchChange) -> Iterator[str]:
    """Leaves out the checks' details too: a scanner's rule or a test can name the weakness."""
    verdict = entry.change.verdict
    yield f"## {_prose(_discreet_title(entry.change))}"
    if entry.change.origin is Origin.SUGGESTION:
        yield "This is a scanner's own suggestion, which CypherFix did not write."
    more = f"Maintainers can read more with `cypherfix show {entry.remediation.id}`."
    yield f"{_ASSURANCE_MARKS[verdict.assurance]} **{verdict.assurance.capitalize()}.** {more}"
    for check in verdict.checks:
        if (check.name, check.result) == ("attack", Result.PASSED):  # its detail only counts
            yield f"{_prose(check.detail)}."
    yield "| Check | Result |\n|---|---|\n" + "\n".join(
        f"| {check.name} | {_MARKS[check.result]} {check.result} |" for check in verdict.checks
    )


def _section(entry: BranchChange) -> Iterator[str]:
    remediation, change = entry.remediation, entry.change
    facts = [f"{remediation.severity} severity", f"score {remediation.score}"]
    yield f"## {_prose(entry.title)}"
    yield _prose(" · ".join([*facts, *remediation.cves, *remediation.cwes, remediation.id]))
    yield _prose(remediation.description)
    yield f"**The change.** {_prose(change.summary)}"
    assurance, reason = change.verdict.assurance, _prose(change.verdict.reason)
    yield f"{_ASSURANCE_MARKS[assurance]} **{assurance.capitalize()}:** {reason}"
    yield "| Check | Result | Detail |\n|---|---|---|\n" + "\n".join(
        f"| {check.name} | {_MARKS[check.result]} {check.result} | {cell(check.detail)} |"
        for check in change.verdict.checks
    )
    if change.left_open:
        yield "**Still open**"
        yield "\n".join(f"- {_prose(line)}" for line in change.left_open)
    yield "**Evidence**"
    yield _fenced(remediation.evidence, MAX_EVIDENCE)


def _harness(harness: Harness) -> str:
    lead = f"**The harness**, {_prose(harness.name)}, which is not part of the change"
    inputs = map(_fenced, harness.ordinary)
    return "\n\n".join([lead, _fenced(harness.source.rstrip()), "Its ordinary inputs", *inputs])


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in mask(text)).split())


def _inert(text: str) -> str:
    """One line that mentions nobody, closes no issue and skips no CI."""
    return _CI_DIRECTIVE.sub("[\u200b", _REFERENCE.sub("\\1\u200b", _one_line(text)))


def _prose(text: str) -> str:
    """Keeps `code spans`, which are inert already, and escapes all other markup."""
    pieces = _CODE_SPAN.split(re.sub("``+", "'", _one_line(text)))
    pieces[::2] = [_MARKUP.sub(r"\\\g<0>", _REFERENCE.sub("\\1\u200b", p)) for p in pieces[::2]]
    return _LIST_NUMBER.sub(r"\g<0>\\", "".join(pieces))


def cell(text: str) -> str:
    return _prose(text.replace("|", "¦"))  # even inside a code span, a bar would end the cell


def _fenced(text: str, most: int | None = None) -> str:
    # A reviewer should see that the code holds an invisible character.
    text = mask(visible(text, "\N{REPLACEMENT CHARACTER}"))[:most]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
