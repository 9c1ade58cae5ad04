"""Revises a change when someone who may write to its repository comments `/cypherfix`."""

import logging
import re
import time
from collections.abc import Sequence

from msgspec.structs import replace

from codefix.publishing.comments import Comment, Comments
from codefix.publishing.pace import RateLimiter
from codefix.publishing.pull_requests import Pull, PullRequests
from codefix.publishing.review_api import ReviewApi
from codefix.publishing.reviews import unresolved
from codefix.publishing.text import cell
from cypherfix.service.context import Context
from cypherfix.service.fixes import campaigns, fixing, revising
from cypherfix_core.errors import CypherFixError
from cypherfix_core.github.transport import LimitedError, RefusedError
from cypherfix_core.llm.budgets import UNPRICED_TOKENS, Pricing
from cypherfix_core.masking import mask
from cypherfix_core.prose import counted, cut, listed
from cypherfix_core.records.campaigns import Outcome, Stage, Tracked
from cypherfix_core.records.forges import CommentCommand, Forge, PullStatus
from cypherfix_core.records.options import FixOptions, Mode
from cypherfix_core.records.runs import SHUT_DOWN, State
from cypherfix_core.records.spending import Budget, Usage

BUDGET_DAYS = 30
LEAST_USD = 0.10  # less pays for no revision, and would use up a round
LEAST_TOKENS = 50_000
BEGIN_SECONDS = 900  # after which the server that claimed a comment must have died
MAX_CAUSE_CHARS = 500

_COMMAND = re.compile(r"\s*/cypherfix(?:[\s:,]+|\Z)(.*)", re.DOTALL | re.IGNORECASE)
_REVISED = (Outcome.PR_CREATED, Outcome.AWAITING_REVIEW)

_log = logging.getLogger(__name__)


class _DeclinedError(Exception):
    """Its Markdown is fit for anyone who can read the pull request."""


class CommentWatcher:
    """Lasts as long as the server, so that it asks the forge only for what has changed."""

    def __init__(self) -> None:
        self._watches: dict[str, dict[tuple[Forge, str], _Watch]] = {}  # by project

    def watch(self, context: Context) -> None:
        store = context.store
        slugs = {one.slug for one in store.comment_commands.all() if not one.is_settled}
        if context.preferences.pull_policy.max_revisions:
            repositories = store.repositories.all()
            slugs.update(
                slug
                for name in store.remediations.with_open_pulls()
                if name in repositories and (slug := repositories[name].slug)
            )
        if not slugs or not (forge := context.settings.forge).has_credentials:
            return
        before = self._watches.get(context.project.id, {})
        self._watches[context.project.id] = watches = {
            (forge, slug): before.get((forge, slug))
            or _Watch(ReviewApi(forge, slug, RateLimiter(context.home, forge)))
            for slug in sorted(slugs)
        }
        for watch in watches.values():
            try:
                watch.look(context)
            except LimitedError:
                return
            except RefusedError as error:
                _log.warning("project %s: %s", context.project.id, error)


class _Watch:
    """Of one repository."""

    def __init__(self, api: ReviewApi) -> None:
        self._api = api
        self._read: dict[int, list[str]] = {}  # each pull request's stamp at its last two readings

    def look(self, context: Context) -> None:
        if context.preferences.pull_policy.max_revisions:
            pulls = PullRequests(self._api, context.preferences.branch_prefix).open().values()
            self._read = {pull.number: self._read.get(pull.number, []) for pull in pulls}
            for pull in pulls:
                self._read_if_changed(context, pull)
        for command in context.store.comment_commands.all():
            if command.slug == self._api.slug and not command.is_settled:
                self._settle(context, _with_outcome(context, command))

    def _read_if_changed(self, context: Context, pull: Pull) -> None:
        """Twice, since a comment made in the second of a reading leaves the stamp as it is."""
        stamps = self._read[pull.number]
        try:
            if stamps == [pull.updated_at] * 2 or not self._take_commands(context, pull):
                return
        except RefusedError as error:
            _log.warning("%s: %s", pull.html_url, error)
        self._read[pull.number] = [*stamps[-1:], pull.updated_at]

    def _take_commands(self, context: Context, pull: Pull) -> bool:
        """False if one has to wait."""
        comments, commands = Comments(self._api), context.store.comment_commands
        ids = pull.remediation_ids(context.preferences.branch_prefix)
        members = [
            one
            for one in context.store.remediations.get(ids)
            if (one.pr_url, one.pr_status) == (pull.html_url, PullStatus.OPEN)
        ]
        if not members:  # another project's, or about to be recorded
            return False
        for comment in [*comments.of(pull.number), *unresolved(self._api, pull.number)]:
            asked = None if comment.is_marked else _COMMAND.match(comment.body)
            key = comment.html_url.rpartition("#")[2]
            if not asked or commands.has(key):
                continue
            command = CommentCommand(
                id=key, slug=self._api.slug, number=pull.number, seen_at=time.time()
            )
            if not comments.is_by_writer(comment):
                commands.claim(replace(command, is_settled=True))
            elif _must_wait(context, members):
                return False
            elif commands.claim(command):
                _obey(context, command, members, comment, asked[1])
        return True

    def _settle(self, context: Context, command: CommentCommand) -> None:
        if command.refusal:
            text = f"Not revised: {command.refusal}"
            if command.cause and self._may_give_details(context):
                cause = cut(mask(command.cause, context.settings.secrets), MAX_CAUSE_CHARS)
                text += f"\n\n> {cell(cause)}"
            try:
                Comments(self._api).post_once(command.number, command.id, text)
            except RefusedError as error:  # as when the conversation is locked
                _log.warning("project %s: could not reply: %s", context.project.id, error)
            command = replace(command, is_settled=True)
        if command.is_settled:
            context.store.comment_commands.save(command)

    def _may_give_details(self, context: Context) -> bool:
        """A cause can describe an attack on code that is not fixed yet."""
        pulls = PullRequests(self._api, context.preferences.branch_prefix)
        return context.preferences.pull_policy.public_details or pulls.is_private()


def _must_wait(context: Context, members: Sequence[Tracked]) -> bool:
    """Revisions run one at a time, so that each knows what is left of the budget."""
    store, taken = context.store, campaigns.taken(context)
    live = {run.id for run in store.campaigns.live()}
    return any(one.campaign_id in live for one in store.comment_commands.all()) or any(
        key in taken or ((staged := store.changes.get(key)) and staged.stage is Stage.ACCEPTED)
        for key in (one.remediation.id for one in members)
    )


def _obey(
    context: Context,
    command: CommentCommand,
    members: Sequence[Tracked],
    comment: Comment,
    words: str,
) -> None:
    commands = context.store.comment_commands
    try:
        options = _options(context, command)
        tracked, words = _meant(context, members, comment.path, words)
        message = f"On {comment.place}: {words}" if comment.place and words else words
        orders = revising.begin(context, tracked, options, message, is_from_forge=True)
    except _DeclinedError as reason:
        commands.save(replace(command, refusal=str(reason)))
    except CypherFixError as error:
        _log.warning("%s: %s", comment.html_url, error)
        refusal = "it could not begin. See the server's log for the cause, and ask again."
        commands.save(replace(command, refusal=refusal, cause=str(error)))
    else:
        commands.save(replace(command, campaign_id=orders.plan.id))
        fixing.launch(orders)


def _meant(
    context: Context, members: Sequence[Tracked], path: str, words: str
) -> tuple[Tracked, str]:
    """Which of a pull request's changes is to be revised, and the message without its id."""
    paths = {}
    for tracked in members:
        if words.startswith(key := tracked.remediation.id):
            return tracked, words.removeprefix(key).lstrip(" :,")
        paths[key] = staged.change.paths if (staged := context.store.changes.get(key)) else ()
    meant = [one for one in members if path in paths[one.remediation.id]] or members
    if len(meant) == 1:
        return meant[0], words
    choices = "".join(f"\n- `/cypherfix {key}` for {cell(listed(paths[key]))}" for key in paths)
    raise _DeclinedError(f"this pull request has several changes. Name one:\n{choices}")


def _options(context: Context, command: CommentCommand) -> FixOptions:
    preferences = context.preferences
    begun = [one for one in context.store.comment_commands.all() if one.campaign_id]
    rounds = sum((one.slug, one.number) == (command.slug, command.number) for one in begun)
    if rounds >= preferences.pull_policy.max_revisions:
        raise _DeclinedError(
            f"this pull request has had {counted(rounds, 'round')}, which is the project's cap."
            " `cypherfix pr-settings --max-revisions` raises it."
        )
    if not preferences.model:
        raise _DeclinedError("the project has no model. Choose one in its settings, and ask again.")
    recent = [one for one in begun if one.seen_at > time.time() - BUDGET_DAYS * 86400]
    spent = sum((campaigns.standing(context, one.campaign_id).usage for one in recent), Usage())
    mode = Mode.REVIEW if preferences.require_approval else Mode.PUBLISH
    return FixOptions(
        mode, model=preferences.model, budget=_budget(context, preferences.model, spent)
    )


def _budget(context: Context, model: str, spent: Usage) -> Budget:
    """What the project has left. The usual budget for each fix holds as well."""
    usd = context.preferences.pull_policy.revision_budget_usd - spent.cost_usd
    if usd < LEAST_USD:
        raise _DeclinedError(
            f"the project's budget for revisions in {BUDGET_DAYS} days is spent."
            " `cypherfix pr-settings --revision-budget-usd` raises it."
        )
    if Pricing(context.model_config(model)).is_known:
        return Budget(usd)
    if (tokens := UNPRICED_TOKENS - spent.tokens) < LEAST_TOKENS:
        raise _DeclinedError(
            f"a model of unknown price gets a budget of {UNPRICED_TOKENS:,} tokens in"
            f" {BUDGET_DAYS} days, which is spent. Set `CYPHERFIX_MODEL_PRICE` on the server."
        )
    return Budget(usd, tokens)


def _with_outcome(context: Context, command: CommentCommand) -> CommentCommand:
    """A revision that succeeds needs no reply from here: it gets one when it is published."""
    if not command.campaign_id:
        if command.refusal or command.seen_at > time.time() - BEGIN_SECONDS:
            return command
        return replace(command, refusal="the server stopped before it could begin. Ask again.")
    standing = campaigns.standing(context, command.campaign_id)
    run, fix = standing.run, next(iter(standing.fixes), None)
    if run.state.is_live or run.state is State.INTERRUPTED or run.reason == SHUT_DOWN:
        return command
    staged = context.store.changes.get(run.request.remediation_ids[0])
    revision = staged.change.revision if staged else None  # its push may have to be tried again
    if (fix and fix.outcome in _REVISED) or (revision and revision.id == run.id):
        return replace(command, is_settled=True)
    refusal = f"the attempt gave no change to publish. See `cypherfix campaign show {run.id}`."
    return replace(command, refusal=refusal, cause=fix.reason if fix else run.reason)
