"""A server's background tasks: resuming, following pull requests, notifying, updating RedAmon."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from cypherfix.service import notifications, redamon
from cypherfix.service.context import Context
from cypherfix.service.fixes import fixing
from cypherfix.service.fixes.comment_commands import CommentWatcher
from cypherfix.service.fixes.follow_up import follow_up
from cypherfix.service.setup.projects import tenant
from cypherfix_core.errors import ConflictError, CypherFixError
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.runs import SHUT_DOWN, State
from cypherfix_core.settings import Settings
from cypherfix_core.store.projects import project_ids

MIRROR_SECONDS = 2
RESUME_SECONDS = 5
NOTIFY_SECONDS = 20
FOLLOW_SECONDS = 300
COMMENT_SECONDS = 60
MOST_RESUMES = 3  # of one campaign by one server; the campaign itself may be what kills it

_log = logging.getLogger(__name__)


@contextmanager
def upkeep(home: Home) -> Iterator[None]:
    stopped = threading.Event()
    tasks: list[tuple[float, Callable[[Context], object]]] = [
        (RESUME_SECONDS, partial(resume_campaigns, resumes=Counter())),
        (NOTIFY_SECONDS, notifications.notify),
        (FOLLOW_SECONDS, follow_pull_requests),
        (COMMENT_SECONDS, CommentWatcher().watch),
    ]
    if Settings().webapp_api_url:
        tasks.append((MIRROR_SECONDS, RedAmonPusher().push))
    for seconds, task in tasks:
        threading.Thread(target=_repeat, args=(home, seconds, task, stopped), daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def resume_campaigns(context: Context, resumes: Counter[str]) -> None:
    """Not those of a command, whose user may have meant to kill it, and whose keys we lack."""
    for run in context.store.campaigns.cut_short(SHUT_DOWN):
        if run.request.by_server and resumes[run.id] < MOST_RESUMES:
            resumes[run.id] += 1
            try:
                with suppress(ConflictError):
                    fixing.launch(fixing.resume(context, run.id, as_seen=run))
            except CypherFixError as error:
                with context.store.transaction():
                    if context.store.campaigns.get(run.id) == run:  # else a person has stopped it
                        reason = f"could not resume: {error}"
                        context.store.campaigns.end(run.id, State.FAILED, reason)


def follow_pull_requests(context: Context) -> None:
    for options, ready in follow_up(context).ready.items():
        # What could not be published waits for a person, and is not tried every few minutes.
        if new := [t for t in ready if not (t.last_fix and t.last_fix.outcome is Outcome.FAILED)]:
            fixing.launch(fixing.begin(context, new, options, is_follow_up=True))


def _repeat(
    home: Home, seconds: float, task: Callable[[Context], object], stopped: threading.Event
) -> None:
    while not stopped.wait(seconds):
        with _logged("the store"):
            for key in project_ids(home):
                with _logged(key), Context(home, tenant(home, key), caller="the server") as context:
                    task(context)


@contextmanager
def _logged(what: str) -> Iterator[None]:
    """The next round may fare better, and nobody else would make it."""
    try:
        yield
    except CypherFixError as error:
        _log.warning("upkeep of %s: %s", what, error)
    except Exception:
        _log.exception("upkeep of %s", what)


class RedAmonPusher:
    """Sends a project's remediations to RedAmon whenever one has changed."""

    def __init__(self) -> None:
        self._pushed: dict[str, object] = {}  # by project, its stamp at the time
        self._errors: dict[str, str] = {}

    def push(self, context: Context) -> None:
        key, stamp = context.project.id, context.store.redamon_rows.stamp()
        if stamp == self._pushed.get(key):
            return
        try:
            redamon.push(context)
        except CypherFixError as error:
            if self._errors.get(key) != str(error):  # one line for an outage, however long
                _log.warning("project %s: %s", key, error)
            self._errors[key] = str(error)
        else:
            self._pushed[key] = stamp
            self._errors.pop(key, None)
