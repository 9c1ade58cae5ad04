"""A run is work that outlives whoever asked for it: a campaign or a triage."""

from datetime import datetime
from enum import StrEnum
from typing import Generic, TypeVar

from msgspec import Struct

R = TypeVar("R", bound=Struct)

SHUT_DOWN = "the server was shut down"  # the one reason for a stop that the next server undoes


class State(StrEnum):
    RUNNING = "running"
    PAUSING = "pausing"  # starts nothing new
    STOPPING = "stopping"
    PAUSED = "paused"
    STOPPED = "stopped"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # its owner died, as is mostly seen from a lease that ran out

    @property
    def is_live(self) -> bool:
        return self in (State.RUNNING, State.PAUSING, State.STOPPING)


class Run(Struct, Generic[R], frozen=True, kw_only=True):
    id: str
    request: R
    state: State
    reason: str  # why it is in that state
    started_by: str
    created_at: datetime
    updated_at: datetime
