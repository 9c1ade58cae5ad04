"""Takes a change through the agent and the gate again, with what has been said about it."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from codefix.git.mirror import Mirror
from codefix.publishing.branches import Branches
from cypherfix.service.context import Context
from cypherfix.service.fixes import campaigns, fixing
from cypherfix.service.fixes.follow_up import catch_up
from cypherfix.service.setup.repositories import fetch
from cypherfix_core.errors import ConflictError, InputError
from cypherfix_core.masking import mask
from cypherfix_core.prose import visible
from cypherfix_core.records.campaigns import Rejected, Stage, Status, Tracked
from cypherfix_core.records.changes import Change, Feedback
from cypherfix_core.records.options import FixOptions, Mode
from cypherfix_core.records.repositories import Repository

if TYPE_CHECKING:
    from actors.orders import Orders

MAX_MESSAGE_CHARS = 4000


def begin(
    context: Context,
    tracked: Tracked,
    options: FixOptions,
    message: str = "",
    *,
    is_from_forge: bool = False,
) -> "Orders":
    """Stores a campaign that revises one change. `fixing.launch` or `see_through` then runs it.

    Someone who asks on the forge has never seen a rejected change, and does not mean that.
    """
    if not options.model:
        step = "choose one in the settings" if context.is_server else "give --model"
        raise InputError(f"a revision needs a model; {step}")
    if options.mode not in (Mode.DRY_RUN, Mode.REVIEW, Mode.PUBLISH):
        raise InputError(f"mode {options.mode}: a revision is approved as a whole")
    if len(message) > MAX_MESSAGE_CHARS:
        raise InputError(f"the message is longer than {MAX_MESSAGE_CHARS:,} characters")
    [tracked] = catch_up(context, [tracked])
    _require_revisable(context, tracked)
    rejected = (
        None if is_from_forge else context.store.changes.rejections.get(tracked.remediation.id)
    )
    change, feedback = _feedback(context, tracked, message, rejected)
    options = replace(
        options,
        feedback=feedback,
        test_command=options.test_command or change.test_command,
        spares_track=False,
    )
    return fixing.begin(context, [tracked], options)


def _require_revisable(context: Context, tracked: Tracked) -> None:
    key = tracked.remediation.id
    if tracked.status.is_closed:
        raise ConflictError(f"{key}: is {tracked.status}, so there is nothing to revise")
    if holder := campaigns.taken(context).get(key):
        raise ConflictError(f"{key}: campaign {holder} is working on it; wait, or stop it")
    staged = context.store.changes.get(key)
    if staged and staged.stage is Stage.ACCEPTED:
        raise ConflictError(f"{key}: its change is accepted; publish it first: `cypherfix sync`")
    if tracked.branch and (repository := _repository(context, tracked)):
        mirror = Mirror(context.home.publisher_mirrors, repository)
        heads = Branches(mirror, fetch(context, repository), context.settings.forge).heads
        if (head := heads.get(tracked.branch)) and not head.is_ours:
            raise ConflictError(
                f"{key}: someone else has pushed to {tracked.branch}, so it is theirs to revise"
            )


def _feedback(
    context: Context, tracked: Tracked, message: str, rejected: Rejected | None
) -> tuple[Change, Feedback]:
    """The change to revise, and what there is to say about it."""
    key = tracked.remediation.id
    message = _cleaned(context, message)
    if rejected:
        change, revision = rejected.change, rejected.change.revision
        message = message or (revision.message if revision else "")
        feedback = Feedback(message=message, rejection=rejected.reason)
    elif staged := context.store.changes.get(key):
        change, feedback = staged.change, Feedback(message=message)
    else:
        raise ConflictError(f"{key}: has no change to revise; fix it first")
    said = _said_on_forge(context, tracked)
    feedback = replace(feedback, comments=said.comments, ci_log=said.ci_log)
    if not (feedback.message or feedback.rejection or feedback.comments or feedback.ci_log):
        step = "write a message" if context.is_server else "give --message"
        raise InputError(f"{key}: no review comment or failing job says what to change; {step}")
    return change, feedback


def _said_on_forge(context: Context, tracked: Tracked) -> Feedback:
    repository, settings = _repository(context, tracked), context.settings
    slug = repository.slug if repository and settings.forge.has_credentials else None
    if not slug or tracked.open_status is not Status.PR_CREATED:
        return Feedback()
    from codefix.publishing.feedback import read_feedback  # PyGithub is slow to import
    from codefix.publishing.pull_requests import stored_number

    number = stored_number(tracked, slug)
    return (
        read_feedback(context.home, settings, slug, number, context.tell) if number else Feedback()
    )


def _repository(context: Context, tracked: Tracked) -> Repository | None:
    repository = context.store.repositories.all().get(str(tracked.remediation.repository))
    return repository and replace(repository, branch_prefix=context.preferences.branch_prefix)


def _cleaned(context: Context, text: str) -> str:
    return mask(visible(text), context.settings.secrets).strip()
