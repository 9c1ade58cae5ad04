"""`rules add`, `rules list` and `rules undo`: the project's standing rules."""

from typing import Annotated

from typer import Argument, Option

from cypherfix.cli import views
from cypherfix.cli.screen import Screen, plain
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.remediations import standing_rules
from cypherfix.service.remediations.standing_rules import Listed
from cypherfix_core.prose import counted


def add(
    context: Context,
    screen: Screen,
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for whoever looks later.")],
    rule: Annotated[
        list[str] | None,
        Option("--rule", metavar="RULE", help="Such as B101 or python.django.*. Repeatable."),
    ] = None,
    path: Annotated[
        list[str] | None,
        Option("--path", metavar="PATTERN", help="Such as tests/ or src/*.py. Repeatable."),
    ] = None,
    repo: Annotated[
        str | None, Option("--repo", metavar="REPO", help="Only in this repository.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="It ends then: YYYY-MM-DD, or 30d.")
    ] = None,
) -> None:
    """Set aside the findings of a rule or a path, now and in every later triage."""
    added = standing_rules.add(
        context, rules=rule or (), paths=path or (), repository=repo, reason=reason, until=until
    )
    screen.answer(rows.standing_rule_row(added))
    _show(screen, added)
    screen.show(f"To undo it: {views.hint(context, f'rules undo {added.rule.id}')}")


def list_rules(context: Context, screen: Screen) -> None:
    """List the standing rules, and how many findings each sets aside."""
    listed = standing_rules.listed(context)
    screen.answer({"standingRules": list(map(rows.standing_rule_row, listed))})
    for one in listed:
        _show(screen, one)
    if not listed:
        screen.show("No standing rules; see `cypherfix rules add -h`.")


def undo(
    context: Context,
    screen: Screen,
    rule_id: Annotated[str, Argument(metavar="ID", help="From `cypherfix rules list`.")],
) -> None:
    """End a standing rule. Its findings return at once, unless another rule covers them."""
    undone = standing_rules.undo(context, rule_id)
    screen.answer(rows.standing_rule_row(undone))
    rule, findings = undone.rule, counted(undone.findings, "finding")
    screen.show(f"Undid {rule.id} ({rule.subject}), which had set aside {findings}.")


def _show(screen: Screen, listed: Listed) -> None:
    rule = listed.rule
    ending = f", until {rule.until:%Y-%m-%d}" if rule.until else ""
    screen.show(
        plain(
            f"{rule.id}  {rule.subject}: {counted(listed.findings, 'finding')} set aside", "bold"
        ),
        plain(f"  {rule.reason} ({rule.author}, {rule.created_at:%Y-%m-%d}{ending})"),
    )
