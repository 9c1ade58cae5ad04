"""Learns what became of published changes, and which accepted ones can be published now."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from codefix.publishing.holds import held
from codefix.publishing.pace import RateLimiter, Wait
from cypherfix.service.context import Context
from cypherfix.service.fixes.polling import Poller
from cypherfix.service.remediations import review
from cypherfix_core.records.campaigns import Outcome, Stage, Staged, Tracked
from cypherfix_core.records.options import FixOptions


class Summary(Struct, frozen=True, kw_only=True):
    changed: list[Tracked]  # as they are now
    closed: list[str]  # the pull requests that we closed, as their findings are gone
    outdated: list[str]  # the remediations whose published changes are to be made again
    ready: dict[FixOptions, list[Tracked]]  # the campaigns that would publish what has room
    waiting: list[Tracked]  # accepted too, but without room, or held up by `wait`
    held: dict[str, str]  # accepted too, but stopped or paused: the campaign, by remediation
    problems: dict[str, str]  # why a repository could not be read, by its name
    wait: Wait | None


def follow_up(context: Context) -> Summary:
    """Never waits for a forge's limit, and leaves alone what a campaign is working on."""
    poller = Poller(context, with_ci=True)
    before = [one for one in context.store.remediations.all() if poller.is_outstanding(one)]
    poller.poll(before)
    closed, outdated = poller.follow_bases()
    after = context.store.remediations.get([one.remediation.id for one in before])

    wait = publishing_wait(context)
    staged, ready, waiting = context.store.changes.all(), defaultdict(list), []
    # A campaign that is still starting has claimed nothing yet.
    taken = {key for run in context.store.campaigns.live() for key in run.request.remediation_ids}
    holds = held(context.store, staged.keys() - taken)
    taken.update(holds)
    for tracked in after:
        key = tracked.remediation.id
        if key not in taken and (its := staged.get(key)) and _is_queued(tracked, its):
            if not wait and poller.reserve_room(tracked, its):
                ready[review.publishing(its.change)].append(tracked)
            else:
                waiting.append(tracked)
    stamps = {one.remediation.id: one.updated_at for one in before}
    changed = [one for one in after if one.updated_at != stamps[one.remediation.id]]
    return Summary(
        changed=[one for one in changed if one.remediation.id not in outdated],
        closed=closed,
        outdated=outdated,
        ready=dict(ready),
        waiting=waiting,
        held=holds,
        problems=poller.problems,
        wait=wait,
    )


def catch_up(context: Context, chosen: Sequence[Tracked]) -> list[Tracked]:
    """`chosen`, updated with what their repositories say was merged or closed."""
    poller = Poller(context, with_ci=False)
    ids = {one.remediation.id for one in chosen}
    names = {one.remediation.repository for one in chosen}
    poller.poll(
        [
            one
            for one in context.store.remediations.all()
            if one.remediation.id in ids
            or (one.remediation.repository in names and poller.is_outstanding(one))
        ]
    )
    for name, problem in poller.problems.items():
        context.tell(f"Could not learn what was merged or closed in {name}: {problem}")
    now = {one.remediation.id: one for one in context.store.remediations.get(ids)}
    return [now.get(one.remediation.id, one) for one in chosen]


def publishing_wait(context: Context) -> Wait | None:
    """Whether the project's credential must wait, and until when. Reads only the store."""
    return RateLimiter(context.home, context.settings.forge).wait()


def _is_queued(tracked: Tracked, staged: Staged) -> bool:
    """What a person stopped, or must resolve first, is not tried again automatically."""
    fix = tracked.last_fix
    is_held = fix and fix.outcome in (Outcome.STOPPED, Outcome.SKIPPED) and not fix.waits
    is_free = not (is_held or tracked.campaign_id or tracked.status.is_closed)
    return staged.stage is Stage.ACCEPTED and is_free
