"""How remediations, checks and diffs look in a terminal."""

from collections.abc import Iterator, Sequence
from shlex import quote

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from cypherfix.cli.command import DEFAULT_PROJECT
from cypherfix.cli.screen import plain
from cypherfix.service.context import Context
from cypherfix_core.prose import listed
from cypherfix_core.records.campaigns import Outcome, Status, Tracked
from cypherfix_core.records.changes import Assurance, Harness, Result, Verdict
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.forges import CiStatus
from cypherfix_core.records.remediations import Remediation, Tier
from cypherfix_core.records.spending import Usage

_STYLES: dict[str, str] = {
    Severity.CRITICAL: "bold red",
    Severity.HIGH: "red",
    Severity.MEDIUM: "yellow",
    Severity.LOW: "cyan",
    Tier.ACT_NOW: "bold red",
    Tier.SOON: "yellow",
    Tier.PLAN: "cyan",
    Result.PASSED: "green",
    Assurance.VERIFIED: "green",
    Assurance.REGRESSION_TESTED: "blue",
    Assurance.NOT_VERIFIED: "yellow",
    Outcome.PR_CREATED: "green",
    Outcome.BRANCH_CREATED: "green",
    Outcome.AWAITING_REVIEW: "yellow",
    Outcome.FAILED: "red",
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def label(word: str) -> Text:
    """A tier, a severity, a result, an outcome or a status, in its colour."""
    return Text(word.replace("_", " "), _STYLES.get(word, "dim"))


def reason(text: str, verdict: Verdict | None) -> Text:
    """In the colour of how far its change can be trusted."""
    return plain(text, _STYLES[verdict.assurance] if verdict and not verdict.failure else "dim")


def hint(context: Context, *commands: str) -> str:
    """Commands to try next, in the same project."""
    project = (
        "" if context.project.id == DEFAULT_PROJECT else f" --project {quote(context.project.id)}"
    )
    return " or ".join(f"`cypherfix {command}{project}`" for command in commands)


def table(*headers: str, wrapped: str) -> Table:
    """Only one column gives way in a narrow window, so that ids are never cut."""
    columns = [Column(name, no_wrap=name != wrapped, overflow="fold") for name in headers]
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def state(tracked: Tracked) -> Text:
    """The last outcome says more than the status, which has only RedAmon's words."""
    says_more = tracked.status in (Status.PENDING, Status.CODE_REVIEW)
    text = label(tracked.last_fix.label if says_more and tracked.last_fix else tracked.status)
    if until := tracked.dismissed_until:
        return Text.assemble(text, (f" until {until:%Y-%m-%d}", "dim"))
    if tracked.pr_status.has_ended:
        return Text.assemble(text, (f" (PR {tracked.pr_status})", "dim"))
    if tracked.ci_status is not CiStatus.NONE:
        return Text.assemble(text, (", CI ", "dim"), label(tracked.ci_status))
    return text


def titles(context: Context, remediations: Sequence[Tracked]) -> dict[str, Text]:
    """By id. Each names its repository, unless there is only one that it could be."""
    repositories = {one.name for one in context.store.repositories.all().values()}
    repositories |= {name for one in remediations if (name := one.remediation.repository)}
    named = {}
    for remediation in (tracked.remediation for tracked in remediations):
        named[remediation.id] = plain(remediation.title)
        if remediation.repository and len(repositories) > 1:
            named[remediation.id] += plain(f" ({remediation.repository})", "dim")
        elif not remediation.repository and not _is_on_hosts(remediation):
            named[remediation.id] += plain(" (no repository)", "dim")
    return named


def _is_on_hosts(remediation: Remediation) -> bool:
    return bool(remediation.assets) and not remediation.files


def remediations_table(
    context: Context, remediations: Sequence[Tracked], *, by_score: bool = False
) -> Table:
    measure = "Score" if by_score else "Risk"
    rows = table("ID", "Tier", measure, "Severity", "Status", "Remediation", wrapped="Remediation")
    rows.columns[2].justify = "right"
    named = titles(context, remediations)
    for tracked in remediations:
        remediation = tracked.remediation
        title = named[remediation.id]
        if remediation.merged:
            title += plain(f" (+{len(remediation.merged)} merged)", "dim")
        if remediation.noise:
            title += plain(" (likely noise)", "yellow")
        if remediation.owners:
            title += plain(f" (owned by {listed(remediation.owners, most=2)})", "dim")
        figure = str(remediation.score) if by_score else f"{remediation.risk:.1f}"
        tier, severity = label(remediation.tier), label(remediation.severity)
        rows.add_row(remediation.id, tier, figure, severity, state(tracked), title)
    return rows


def section(heading: str, body: RenderableType) -> Iterator[RenderableType]:
    if body:
        yield plain(f"\n{heading}", "bold")
        yield Padding(plain(body) if isinstance(body, str) else body, (0, 0, 0, 2), expand=False)


def spending(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    is_known = usage.cost_usd or usage.free_tokens == usage.tokens
    cost = f"${usage.cost_usd:,.2f}" if is_known else "its price is not known"
    return f"{usage.input_tokens:,} tokens in{cached} and {usage.output_tokens:,} out; {cost}"


def diff_line(line: str) -> Text:
    return plain(line, _DIFF_STYLES.get(line[:1], ""))


def checked_diff(
    diff: str, verdict: Verdict, harnesses: Sequence[Harness]
) -> Iterator[RenderableType]:
    for line in plain(diff).plain.rstrip("\n").split("\n"):
        if not line.startswith(("diff --git ", "index ")):
            yield Text(line, "bold") if line.startswith(("--- a/", "+++ b/")) else diff_line(line)
    checks = Table.grid(Column(no_wrap=True), Column(no_wrap=True), Column(), padding=(0, 2))
    for check in verdict.checks:
        checks.add_row(check.name, label(check.result), plain(check.detail))
    for harness in harnesses:
        yield from section(f"Harness {harness.name}", harness.source.rstrip())
        yield from section("Its ordinary inputs", "\n".join(map(repr, harness.ordinary)))
    yield from section("Checks", checks)
    if verdict.failure:
        yield from section(f"What {verdict.failure.name} printed", verdict.failure.output)
