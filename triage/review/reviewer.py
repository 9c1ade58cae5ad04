"""Reviews remediations in parallel batches. A batch that fails loses only its own review."""

import threading
from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextvars import copy_context
from functools import partial

from msgspec import Struct

from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import TriageEvent, TriageListener
from cypherfix_core.llm.interface import Model
from cypherfix_core.masking import mask
from cypherfix_core.prose import cut
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.remediations import Review
from triage.ranking import Groups
from triage.review import limits
from triage.review.applying import with_basis
from triage.review.batch import BatchReview, ReviewTool


class Unreviewed(Struct, frozen=True):
    ids: tuple[str, ...]
    reason: str


class Reviewer:
    def __init__(
        self,
        model: Model,
        tools: Sequence[ReviewTool],
        known: Sequence[str],
        on_event: TriageListener,
    ) -> None:
        """`known` are secrets to mask. `on_event` is called by one thread at a time."""
        self._model = model
        self._tools = tools
        self._known = known
        self._on_event = on_event
        self._lock = threading.Lock()
        self._has_begun = threading.Event()
        self._has_ended = False

    def review(
        self, groups: Groups, chosen: Sequence[Tracked], existing: Sequence[Tracked]
    ) -> Generator[list[Review] | Unreviewed]:
        """Gives each batch's outcome as it comes. Closing the generator stops the others."""
        fitting = self._model.facts.context_window // limits.WINDOW_PER_REMEDIATION
        batches = _batches(chosen, max(1, min(limits.BATCH_SIZE, fitting)))
        pool = ThreadPoolExecutor(limits.BATCHES_AT_ONCE)
        try:
            running = []
            for number, batch in enumerate(batches, 1):
                review = partial(self._review_batch, number, groups, batch, existing)
                running.append(pool.submit(copy_context().run, review))  # so that its waits show
                # The most urgent batch is first in line for the budget, and fills the provider's
                # prompt cache for the others.
                running[-1].add_done_callback(lambda _: self._has_begun.set())
                self._has_begun.wait()
            for finished in as_completed(running):
                yield finished.result()
        finally:
            self._has_ended = True
            pool.shutdown(wait=False, cancel_futures=True)

    def _review_batch(
        self, number: int, groups: Groups, batch: Sequence[Tracked], existing: Sequence[Tracked]
    ) -> list[Review] | Unreviewed:
        repository = batch[0].remediation.repository
        nearest_first = sorted(existing, key=lambda one: one.remediation.repository != repository)
        loop = BatchReview(number, self._model, self._tools, self._known, self._emit)
        try:
            reviews = loop.review(batch, nearest_first)
        except CypherFixError as error:
            reason = cut(mask(str(error), self._known), limits.REASON_CHARS)
            return Unreviewed(tuple(tracked.remediation.id for tracked in batch), reason)
        return [with_basis(review, groups, self._model.facts.name) for review in reviews]

    def _emit(self, event: TriageEvent) -> None:
        with self._lock:
            if self._has_ended:
                raise CancelledError
            self._on_event(event)
        self._has_begun.set()


def _batches(ranked: Sequence[Tracked], size: int) -> list[list[Tracked]]:
    """Each of one repository, in the order of their most urgent members."""
    batches: list[list[Tracked]] = []
    filling: defaultdict[str | None, list[Tracked]] = defaultdict(list)
    for tracked in ranked:
        batch = filling[tracked.remediation.repository]
        if not batch:
            batches.append(batch)
        batch.append(tracked)
        if len(batch) == size:
            del filling[tracked.remediation.repository]
    return batches
