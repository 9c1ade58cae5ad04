"""What a user decides about a campaign."""

from enum import Enum, auto

from msgspec import Struct

from cypherfix_core.records.spending import CAMPAIGN_BUDGET, SESSION_BUDGET, Budget
from sandbox.interface import SandboxChoice


class Mode(Enum):
    """What happens to a change that passes the gate."""

    DRY_RUN = auto()
    REVIEW = auto()
    EACH_EDIT = auto()  # published, as a person has accepted each of its edits
    PUBLISH = auto()
    PUBLISH_ACCEPTED = auto()  # no new sessions: takes out what a reviewer has accepted


class FixOptions(Struct, frozen=True):
    mode: Mode
    concurrency: int | None = None
    test_command: str | None = None  # in place of each repository's own
    sandbox: SandboxChoice = SandboxChoice.AUTO
    model: str | None = None
    budget: Budget = CAMPAIGN_BUDGET
    session_budget: Budget = SESSION_BUDGET
    redo: bool = False  # asks the model again about what it has fixed before
