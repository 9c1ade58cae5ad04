"""Writes sessions' events to the log, and reads approvals and guidance from it."""

from collections import defaultdict
from collections.abc import Sequence

from cypherfix_core.events import BlockDecided, BlockProposed, Event, GuidanceGiven, Spent
from cypherfix_core.records.blocks import BlockStatus
from cypherfix_core.records.spending import Usage
from cypherfix_core.store import Store


class SessionEvents:
    def __init__(self, store: Store, campaign_id: str) -> None:
        self._store = store
        self._id = campaign_id

    def report(self, *events: Event) -> None:
        self._store.events.append(self._id, *events)

    def spending(self) -> dict[str, Usage]:
        """By remediation."""
        spent: dict[str, Usage] = defaultdict(Usage)
        for logged in self._store.events.read(self._id, kinds=[Spent]):
            if isinstance(event := logged.event, Spent):
                spent[event.remediation_id] += event.usage
        return dict(spent)

    def guidance(self, remediation_id: str) -> Sequence[str]:
        """All that has been given so far."""
        events = self._read(remediation_id, GuidanceGiven)
        return [event.message for event in events if isinstance(event, GuidanceGiven)]

    def decision(self, remediation_id: str, block_id: str) -> BlockDecided | None:
        for event in self._read(remediation_id, BlockDecided):
            if isinstance(event, BlockDecided) and event.block_id == block_id:
                return event
        return None

    def decide(self, decision: BlockDecided) -> bool:
        """False when no such block is waiting: the first decision on a block stands."""
        key, block_id = decision.remediation_id, decision.block_id
        with self._store.transaction():
            waiting = self.decision(key, block_id) is None and any(
                isinstance(event, BlockProposed)
                and (event.block.block_id, event.block.status) == (block_id, BlockStatus.PENDING)
                for event in self._read(key, BlockProposed)
            )
            if waiting:
                self.report(decision)
        return waiting

    def _read(self, remediation_id: str, kind: type[Event]) -> list[Event]:
        found = self._store.events.read(self._id, about=remediation_id, kinds=[kind])
        return [logged.event for logged in found]
