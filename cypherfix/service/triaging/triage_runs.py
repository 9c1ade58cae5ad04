"""Runs a triage in the background. Its progress, and any request to stop, go through the store."""

import time
import uuid
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, to_builtins

from cypherfix.service import demo, redamon
from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError, NotFoundError
from cypherfix_core.events import TriageEvent, TriageListener, TriagePhase, ignore
from cypherfix_core.home import Home
from cypherfix_core.masking import mask
from cypherfix_core.records.options import TriageRequest
from cypherfix_core.records.repositories import Project
from cypherfix_core.records.runs import Run, State
from cypherfix_core.records.triages import Changed, InputRead, TriageEnded, TriageResult
from cypherfix_core.store.runs import LEASE_SECONDS

if TYPE_CHECKING:
    from cypherfix.service.triaging.triage import Triaged

POLL_SECONDS = 0.1
MOST_NAMED = 100  # of the new remediations, and of the reopened and the gone ones


class TriageStatus(Struct, frozen=True):
    run: Run[TriageRequest]  # its `reason` is the error of one that failed
    phase: TriagePhase | None  # the latest
    result: TriageResult | None


def start_triage(context: Context, request: TriageRequest) -> str:
    """The id of a new triage, or of the one that the project is in the middle of.

    Pull from RedAmon before making the request: the triage does not ask it again.
    """
    triages, run_id = context.store.triages, uuid.uuid4().hex[:12]
    with context.store.transaction():
        if running := [run for run in triages.live() if run.state is State.RUNNING]:
            return running[0].id
        triages.create(run_id, request, context.who)
    try:
        context.need_cluster()
        from actors.runs import detach

        detach(f"triage-{run_id}", partial(_supervise, context.home, context.project, run_id))
    except Exception as error:
        _end(context, run_id, _failure(context, error))
        raise
    return run_id


def find(context: Context, run_id: str) -> Run[TriageRequest]:
    if run := context.store.triages.get(run_id):
        return run
    raise NotFoundError(f"{run_id}: no such triage in project {context.project.id}")


def status(context: Context, run_id: str) -> TriageStatus:
    run, log = find(context, run_id), context.store.events
    phase, ended = (
        entry and entry.event
        for entry in (log.last(run_id, TriagePhase), log.last(run_id, TriageEnded))
    )
    return TriageStatus(
        run,
        phase if isinstance(phase, TriagePhase) else None,
        # It may have ended since `run` was read.
        ended.result if isinstance(ended, TriageEnded) and not run.state.is_live else None,
    )


def stop(context: Context, run_id: str) -> None:
    """Stopping one that has ended does nothing."""
    context.store.triages.ask(find(context, run_id).id, State.STOPPING, f"stopped by {context.who}")


def _supervise(home: Home, project: Project, run_id: str) -> None:
    """Keeps the lease while a thread works. A stop does not wait for it: the process then ends."""
    context = Context(home, project, caller=project.user)
    context.has_pulled = True  # by whoever started it, a moment ago
    triages, renewed_at = context.store.triages, 0.0
    work = ThreadPoolExecutor(1).submit(_work, context, run_id)
    while not work.done() and find(context, run_id).state is not State.STOPPING:
        if time.monotonic() - renewed_at > LEASE_SECONDS / 3:
            renewed_at = time.monotonic()
            triages.renew(run_id)
        wait([work], timeout=POLL_SECONDS)
    if not work.done() or isinstance(work.exception(), CancelledError):
        _end(context, run_id, TriageEnded(State.STOPPED, find(context, run_id).reason))
    elif error := work.exception():
        _end(context, run_id, _failure(context, error))
    else:
        _end(context, run_id, TriageEnded(State.DONE, result=work.result()))


def _work(context: Context, run_id: str) -> TriageResult:
    with context:
        request = find(context, run_id).request
        triaged = run_request(context, request, partial(_log_event, context, run_id))
        changes = to_builtins(triaged.changes)
        changed = {name: _named(context, changes[name]) for name in ("new", "reopened", "gone")}
    remediations = [tracked.remediation for tracked in triaged.remediations]
    still_open = [one.remediation for one in triaged.remediations if not one.status.is_closed]
    return TriageResult(
        remediations=len(remediations),
        by_severity=dict(Counter(one.severity.value for one in remediations)),
        open_by_severity=dict(Counter(one.severity.value for one in still_open)),
        by_type=dict(Counter(one.type.value for one in remediations)),
        inputs=tuple(
            InputRead(one.path, one.format, one.results, tuple(one.notes))
            for one in triaged.reports
        ),
        changes={name: len(ids) for name, ids in changes.items()},
        changed=changed,
        set_aside=triaged.set_aside,
        not_seen=triaged.not_seen,
        notes=(*triaged.threats.notes, *triaged.passed_over),
        review=to_builtins(triaged.review),
        usage=triaged.usage,
    )


def _named(context: Context, ids: Sequence[str]) -> tuple[Changed, ...]:
    found = (tracked.remediation for tracked in context.store.remediations.get(ids[:MOST_NAMED]))
    return tuple(Changed(one.id, one.title, one.repository) for one in found)


def run_request(
    context: Context, request: TriageRequest, on_event: TriageListener = ignore
) -> "Triaged":
    """Runs the triage in this thread, without recording a run in the store."""
    # They take a second to load, and a stop must work meanwhile.
    from cypherfix.service.setup import repositories
    from cypherfix.service.triaging.triage import run_triage

    if request.demo:
        return demo.triage_bookshop(context, on_event)[1]
    redamon.pull(context)  # its settings name the repository and the model's key
    named = request.repository or (context.preferences.default_repo if request.neo4j else None)
    known = context.store.repositories.all()
    return run_triage(
        context,
        list(map(Path, request.inputs)),
        neo4j=request.neo4j,
        github=request.github,
        repository=repositories.find(context, named) if named else None,
        repository_of={
            Path(path): known[name] for path, name in request.repository_of.items() if name in known
        },
        complete=request.complete,
        model=context.model_config(request.model) if request.model else None,
        budget=request.budget,
        on_event=on_event,
    )


def _log_event(context: Context, run_id: str, event: TriageEvent) -> None:
    with context.store.transaction():  # so that nothing is logged after the end
        if find(context, run_id).state in (State.STOPPING, State.STOPPED):
            raise CancelledError
        context.store.events.append(run_id, event)


def _failure(context: Context, error: BaseException) -> TriageEnded:
    if isinstance(error, CypherFixError):  # masked where it was raised
        return TriageEnded(State.FAILED, mask(str(error)))
    cause = mask(f"{type(error).__name__}: {error}", context.settings.secrets).partition("\n")[0]
    return TriageEnded(State.FAILED, f"the triage met an internal error ({cause})")


def _end(context: Context, run_id: str, ended: TriageEnded) -> None:
    with context.store.transaction():
        context.store.triages.end(run_id, ended.state, ended.reason)
        context.store.events.append(run_id, ended)
