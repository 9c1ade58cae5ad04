"""Has a model review a triage that is already stored. Whatever fails here, that triage stands."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix.service.triaging.ranking import groups_of, store_ranking
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import TriageListener
from cypherfix_core.llm.routes import ModelConfig
from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.spending import Budget, Usage
from cypherfix_core.waiting import waiting
from triage.graph.sources import Neo4jServer
from triage.ranking import Groups
from triage.review import limits
from triage.review.batch import ReviewTool
from triage.review.reviewer import Reviewer, Unreviewed


class ReviewSummary(Struct, frozen=True, kw_only=True):
    """Counts of the pending remediations, as they were before any was merged."""

    model: str
    reviewed: int
    earlier: int  # their reviews still hold, and were not paid for again
    unreviewed: tuple[Unreviewed, ...]
    reworded: int
    merged: int
    noise: int


def review_triage(
    context: Context,
    remediations: Sequence[Tracked],
    graphs: Sequence[Neo4jServer | Path],
    config: ModelConfig,
    budget: Budget,
    on_event: TriageListener,
) -> tuple[ReviewSummary, Usage]:
    pending = [tracked for tracked in remediations if tracked.status is Status.PENDING]
    unreviewed = [tracked for tracked in pending if not tracked.remediation.reviewed_by]
    chosen = unreviewed[: limits.REMEDIATIONS]
    reasons = dict.fromkeys(_ids(chosen), "it changed while it was being reviewed")
    usage = Usage()
    if chosen:
        try:
            context.need_cluster()
            context.tell(f"Asking {config.name} to review {len(chosen)} of {len(pending)} pending")
            from actors.model import hosted_model

            with waiting("the model's review"), hosted_model(config, budget) as (model, total):
                known = (*context.settings.secrets, *config.credentials.secrets)
                reviewer = Reviewer(model, _tools(context, graphs, known), known, on_event)
                failures = _review(context, reviewer, chosen)
                reasons |= {key: failure.reason for failure in failures for key in failure.ids}
                usage = total()
        except CypherFixError as error:
            reasons = dict.fromkeys(reasons, str(error))
        finally:  # what was paid for is kept, even after Ctrl-C
            with context.store.transaction():
                store_ranking(context.store, context.store.findings.open())

    reviews = [review for review in context.store.reviews.all() if review.id in reasons]
    done = {key for review in reviews for key in (review.id, *review.merged)}
    past = f"past the {limits.REMEDIATIONS} most urgent; triage again to review the next"
    reasons |= dict.fromkeys(_ids(unreviewed[len(chosen) :]), past)
    left = {key: reason for key, reason in reasons.items() if key not in done}
    summary = ReviewSummary(
        model=config.name,
        reviewed=len(done),
        earlier=len(pending) - len(unreviewed),
        unreviewed=tuple(
            Unreviewed(tuple(key for key in left if left[key] == reason), reason)
            for reason in dict.fromkeys(left.values())
        ),
        reworded=sum(bool(one.title or one.description or one.solution) for one in reviews),
        merged=len(done) - len(reviews),
        noise=sum(bool(review.noise) for review in reviews),
    )
    return summary, usage


def _review(context: Context, reviewer: Reviewer, chosen: Sequence[Tracked]) -> list[Unreviewed]:
    store, failures = context.store, []
    groups = groups_of(context.store, store.findings.open())
    # Another triage may have run since, and a review must be of what the model was shown.
    chosen = [one for one in chosen if _is_current(one.remediation, groups)]
    existing = [one for one in store.remediations.all() if one.status is not Status.PENDING]
    with closing(reviewer.review(groups, chosen, existing)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, Unreviewed):
                failures.append(outcome)
            else:
                store.reviews.save(outcome)
    return failures


def _is_current(remediation: Remediation, groups: Groups) -> bool:
    return remediation.id in groups.ids and groups.remediation(remediation.id) == remediation


def _tools(
    context: Context, graphs: Sequence[Neo4jServer | Path], known: Sequence[str]
) -> list[ReviewTool]:
    settings, project = context.settings, context.project
    tools: list[ReviewTool] = []
    if graphs:
        from triage.review.graph_tool import GraphTool
        from triage.review.subgraph import copy_subgraph

        path = Path(mkdtemp(dir=context.work), "subgraph.kgl")
        copy = partial(copy_subgraph, graphs, project, known, path)
        tools.append(GraphTool(copy, project))
    if key := settings.tavily_api_key:
        from triage.review.search_tool import SearchTool

        address = settings.usable(settings.tavily_api_url)
        tools.append(SearchTool(address, key.get_secret_value(), known))
    return tools


def _ids(remediations: Sequence[Tracked]) -> list[str]:
    return [tracked.remediation.id for tracked in remediations]
