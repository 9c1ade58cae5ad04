"""The status report in words and tables, which the terminal shows and Markdown saves."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codefix.publishing.text import cell
from cypherfix.service.exports.tables import markdown_link
from cypherfix.service.remediations.status import Age, Figures, PullRequest, StatusReport
from cypherfix_core.prose import counted, listed
from cypherfix_core.records.forges import CiStatus
from cypherfix_core.records.remediations import Tier

_NOTHING = "\N{EN DASH}"
_FOLDERS = re.compile(r"^(?:/|[^:]*:).*/(?=[^/])")


class Link(NamedTuple):
    title: str
    address: str

    def __str__(self) -> str:
        return f"{self.title}\n{self.address}"


class Section(NamedTuple):
    title: str
    header: list[str]
    rows: Sequence[Sequence[str | Link]]
    texts: int = 1  # how many columns of text come before those of numbers


def heading(report: StatusReport) -> str:
    period = f"{report.since:%Y-%m-%d %H:%M} to {report.until:%Y-%m-%d %H:%M} UTC"
    return f"Status of {report.project_id}, {period}"


def summary(report: StatusReport) -> Iterator[str]:
    total = report.total
    if not report.remediations:
        yield "There are no remediations yet."
        return
    urgent = f", {total.open_by_tier[Tier.ACT_NOW]:,} to act on now" if total.open else ""
    yield f"{total.open:,} open{urgent}."
    yield (
        f"In this period: {total.new:,} new, {total.reopened:,} reopened,"
        f" {total.resolved:,} resolved and {total.dismissed:,} dismissed."
    )
    if total.resolved:
        yield f"Median time to fix: {_span(total.median_days_to_fix)}."
    waiting = {
        "{} open": (len(report.pull_requests), "pull request"),
        "{} to review": (report.awaiting_review, "change"),
        "{} fixed on a branch with no pull request": (report.on_branches, "remediation"),
    }
    if told := [words.format(counted(*its)) for words, its in waiting.items() if its[0]]:
        yield f"Waiting: {listed(told)}."


def sections(report: StatusReport) -> list[Section]:
    """Without those that would be empty."""
    tiers = {tier.label: figures for tier, figures in report.tiers.items()}
    names = _short_names([its.name for its in report.repositories])
    each = (
        Section(
            "By tier",
            ["Tier", "Open", "New", "Reopened", "Resolved", "Dismissed", "Time to fix"],
            [[name, *_changes(its)] for name, its in tiers.items() if report.repositories],
        ),
        Section(
            "Open, by age",
            ["Tier", *(age.replace("_", " ").capitalize() for age in Age), "Oldest"],
            [
                [name, *_numbers(*its.open_by_age.values()), _span(its.oldest_days)]
                for name, its in tiers.items()
                if its.open
            ],
        ),
        Section(
            "By repository",
            ["Repository", *tiers, "New", "Resolved", "Oldest"],
            [
                [
                    names[its.name],
                    *_numbers(*its.open_by_tier.values(), its.new, its.resolved),
                    _span(its.oldest_days),
                ]
                for its in report.repositories
            ],
        ),
        Section(
            "Pull requests waiting, as of the last sync",
            ["Pull request", "Tier", "CI", "Open for"],
            list(map(_pull_request, report.pull_requests)),
            texts=3,
        ),
    )
    return [section for section in each if section.rows]


def markdown(report: StatusReport) -> str:
    lines = [f"# {cell(heading(report))}", "", *(f"- {line}" for line in summary(report))]
    for title, header, rows, texts in sections(report):
        rule = "|---" * texts + "|--:" * (len(header) - texts) + "|"
        lines += ["", f"## {title}", "", _markdown_row(header), rule, *map(_markdown_row, rows)]
    return "\n".join(lines) + "\n"


def _markdown_row(row: Sequence[str | Link]) -> str:
    cells = (
        f"{cell(one.title)}: {markdown_link(one.address)}" if isinstance(one, Link) else cell(one)
        for one in row
    )
    return f"| {' | '.join(cells)} |"


def _short_names(repositories: list[str | None]) -> dict[str | None, str]:
    """A folder or a URL by its last part, unless that is another's too."""
    short = {name: _FOLDERS.sub("", name or "(no repository)") for name in repositories}
    uses = Counter(short.values())
    return {name: last if uses[last] == 1 else str(name) for name, last in short.items()}


def _changes(its: Figures) -> list[str]:
    numbers = _numbers(its.open, its.new, its.reopened, its.resolved, its.dismissed)
    return [*numbers, _span(its.median_days_to_fix)]


def _pull_request(pull: PullRequest) -> list[str | Link]:
    others = len(pull.remediation_ids) - 1
    title = f"{pull.title} (and {others} more)" if others else pull.title
    ci = _NOTHING if pull.ci_status is CiStatus.NONE else pull.ci_status
    return [Link(title, pull.url), pull.tier.label, ci, _span(pull.days_open)]


def _numbers(*counts: int) -> list[str]:
    return [f"{count:,}" for count in counts]


def _span(days: float | None) -> str:
    if days is None:
        return _NOTHING
    if days >= 2:
        return counted(int(days), "day")
    return counted(int(days * 24), "hour") if days * 24 >= 1 else "under 1 hour"
