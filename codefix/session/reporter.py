"""Sends a session's events to its campaign, and fetches guidance. It masks both."""

from collections.abc import Sequence
from typing import Protocol

from cypherfix_core.events import BlockDecided, Event, Phase, PhaseEntered, Waiting
from cypherfix_core.masking import mask


class EventLog(Protocol):
    """A `SessionEvents`, which may be in another process."""

    def report(self, *events: Event) -> None: ...

    def guidance(self, remediation_id: str) -> Sequence[str]: ...

    def decision(self, remediation_id: str, block_id: str) -> BlockDecided | None: ...

    def decide(self, decision: BlockDecided) -> bool: ...


class Reporter:
    def __init__(self, remediation_id: str, log: EventLog, secrets: Sequence[str]) -> None:
        self.id = remediation_id
        self.log = log
        self.secrets = tuple(secrets)
        self._heard = 0

    def mask(self, text: str) -> str:
        return mask(text, self.secrets)

    def report(self, *events: Event) -> None:
        self.log.report(*events)

    def enter(self, phase: Phase, description: str) -> None:
        self.report(PhaseEntered(self.id, phase, self.mask(description)))

    def report_wait(self, what: str) -> None:
        self.report(Waiting(self.id, self.mask(what)))

    def new_guidance(self) -> list[str]:
        given = self.log.guidance(self.id)
        new, self._heard = given[self._heard :], len(given)
        return [self.mask(message) for message in new]
