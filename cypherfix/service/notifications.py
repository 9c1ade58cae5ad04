"""Tells a project's webhook what is new: campaigns that ended, changes to review, urgent rows.

The news is whatever the store holds and the webhook was not yet told, so one message covers any
number of changes, whichever process made them. A server looks regularly, and a command when its
triage or campaign is over.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix.service.fixes import campaigns
from cypherfix_core import webhook
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.masking import mask
from cypherfix_core.prose import counted, cut, listed
from cypherfix_core.public_only import check_given
from cypherfix_core.records.campaigns import NOT_STARTED, Outcome, Stage, Status
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.options import CampaignRequest, Mode
from cypherfix_core.records.projects import Notified, Webhook
from cypherfix_core.records.remediations import Tier
from cypherfix_core.records.runs import SHUT_DOWN, Run, State
from cypherfix_core.store.listing import RemediationQuery
from cypherfix_core.webhook import Message, WebhookError

RETRY_SECONDS = 300
MOST_LINES = 8  # in each section
LONGEST_LINE = 300
LATEST_CAMPAIGNS = 200

_OPEN = tuple(status for status in Status if not status.is_closed)
_URGENT = RemediationQuery(filter=Filter(tiers=(Tier.ACT_NOW,), statuses=_OPEN))
_OUTCOMES: dict[str, str] = {
    Outcome.PR_CREATED: "in pull requests",
    Outcome.BRANCH_CREATED: "on branches",
    Outcome.AWAITING_REVIEW: "to review",
    Outcome.NO_FIX: "with no fix",
    NOT_STARTED: "not started",
}


class _News(Struct, frozen=True):
    campaigns: Sequence[Run[CampaignRequest]]
    waiting: Sequence[str]
    urgent: Sequence[str]


def set_webhook(context: Context, url: str) -> None:
    """An empty URL removes it. A first webhook is not told of what happened before it."""
    store, hook = context.store, None
    if url:
        where = webhook.origin(url)
        if context.is_limited:
            check_given(where)
        hook = Webhook(context.keyring.seal_webhook(url), context.is_limited)
    with store.transaction():
        profile = store.profile.get()
        told = store.notified.get() if profile.webhook else _present(context, Notified())[0]
        store.notified.save(replace(told, retry_at=0))
        context.save_profile(replace(profile, webhook=hook))


def try_webhook(context: Context) -> str:
    if not (hook := context.store.profile.get().webhook):
        raise InputError("the project has no webhook")
    where = _post(context, hook, Message(f"{_sender(context)}: this webhook works."))
    return f"{where} took a test message"


def notify(context: Context) -> None:
    """Sends at most one message. News that could not be delivered is kept for a later call."""
    store = context.store
    if not (hook := store.profile.get().webhook):
        return
    with store.transaction():  # so that no two processes send the same news
        told = store.notified.get()
        if time.time() < told.retry_at:
            return
        present, news = _present(context, told)
        if present != told:
            store.notified.save(present)
    if not (news.campaigns or news.waiting or news.urgent):
        return
    try:
        _post(context, hook, _message(context, news))
    except CypherFixError as error:
        if not (isinstance(error, WebhookError) and error.is_final):
            store.notified.save(replace(told, retry_at=time.time() + RETRY_SECONDS))
        raise CypherFixError(f"the webhook was not notified: {error}") from None


def notify_in_background(context: Context) -> None:
    """For a command, which goes on meanwhile. A server has `upkeep` do it."""
    if context.is_server or not context.store.profile.get().webhook:
        return
    failures = []

    def send() -> None:
        try:
            notify(context)
        except CypherFixError as error:
            failures.append(f"Warning: {error}")

    def finish() -> None:
        thread.join()
        for failure in failures:
            context.tell(failure)

    (thread := threading.Thread(target=send, daemon=True)).start()
    context.callback(finish)


def _present(context: Context, told: Notified) -> tuple[Notified, _News]:
    """What the webhook will have been told once it has the news, and that news."""
    store = context.store
    runs = store.campaigns.latest(LATEST_CAMPAIGNS)
    # A campaign that is resumed ends again.
    ended = {f"{run.id} {run.updated_at}": run for run in runs if _has_ended(run)}
    new_runs = [
        run for key, run in ended.items() if key not in told.campaigns and _matters(context, run)
    ]
    waiting = frozenset(store.changes.ids(Stage.AWAITING_REVIEW))
    if not new_runs and any(run.state.is_live for run in runs):
        waiting &= told.waiting  # they come one by one, and are told of when a campaign ends
    urgent = store.remediations.statuses(_URGENT)
    return Notified(frozenset(ended), waiting, frozenset(urgent)), _News(
        new_runs, sorted(waiting - told.waiting), [key for key in urgent if key not in told.urgent]
    )


def _has_ended(run: Run[CampaignRequest]) -> bool:
    """Not one that a server is about to resume by itself."""
    is_cut_short = run.state is State.INTERRUPTED or run.reason == SHUT_DOWN
    return not run.state.is_live and not (is_cut_short and run.request.by_server)


def _matters(context: Context, run: Run[CampaignRequest]) -> bool:
    """Accepting a change starts a campaign to publish it, which is news only if it goes wrong."""
    if run.request.options.mode is not Mode.PUBLISH_ACCEPTED or run.state is not State.DONE:
        return True
    return any(fix.outcome is Outcome.FAILED for fix in campaigns.standing(context, run.id).fixes)


def _message(context: Context, news: _News) -> Message:
    states = Counter(_state(run) for run in news.campaigns)
    parts = [f"{counted(count, 'campaign')} {state}" for state, count in states.items()]
    sections = []
    if news.campaigns:
        lines = (_campaign_line(context, run) for run in news.campaigns[:MOST_LINES])
        sections.append(_section(context, "Campaigns", lines, len(news.campaigns)))
    for heading, ids, part in (
        ("Act now", news.urgent, f"{counted(len(news.urgent), 'new remediation')} to act on now"),
        ("Waiting for review", news.waiting, f"{counted(len(news.waiting), 'change')} to review"),
    ):
        if ids:
            parts.append(part)
            sections.append(_section(context, heading, _remediation_lines(context, ids), len(ids)))
    return Message(f"{_sender(context)}: {listed(parts, most=len(parts))}.", sections)


def _sender(context: Context) -> str:
    return f"CypherFix, project {context.project.id}"


def _state(run: Run[CampaignRequest]) -> str:
    return "ended" if run.state is State.DONE else run.state


def _campaign_line(context: Context, run: Run[CampaignRequest]) -> str:
    outcomes = Counter(fix.label for fix in campaigns.standing(context, run.id).fixes)
    tally = listed((f"{n:,} {_OUTCOMES.get(one, one)}" for one, n in outcomes.items()), most=9)
    kind = " (a dry run)" if run.request.options.mode is Mode.DRY_RUN else ""
    return ": ".join(filter(None, (f"{run.id}{kind} {_state(run)}", tally, run.reason)))


def _remediation_lines(context: Context, ids: Sequence[str]) -> Iterator[str]:
    """Never a description, evidence, a diff or what a check printed."""
    for tracked in context.store.remediations.get(ids)[:MOST_LINES]:
        one = tracked.remediation
        facts = one.repository, f"owned by {listed(one.owners, most=2)}" if one.owners else ""
        about = "; ".join(filter(None, facts))
        yield f"{one.id} {one.title}" + (f" ({about})" if about else "")


def _section(context: Context, heading: str, lines: Iterator[str], total: int) -> str:
    secrets = context.settings.secrets
    shown = [cut(" ".join(mask(line, secrets).split()), LONGEST_LINE) for line in lines]
    more = [f"and {total - len(shown):,} more"] if total > len(shown) else []
    return "\n• ".join([heading, *shown, *more])


def _post(context: Context, hook: Webhook, message: Message) -> str:
    """Returns where it went."""
    if not (url := context.keyring.open_webhook(hook)):
        source = context.keyring.vault.source
        raise InputError(f"its URL cannot be decrypted with {source}; set the webhook again")
    webhook.post(url, message, public_only=hook.public_only)
    return webhook.origin(url)
