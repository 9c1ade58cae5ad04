"""What a user decides about a campaign."""

from enum import Enum, auto

from msgspec import Struct

from sandbox.interface import SandboxChoice


class Mode(Enum):
    """What happens to a change that passes the gate."""

    DRY_RUN = auto()
    REVIEW = auto()
    PUBLISH = auto()
    PUBLISH_ACCEPTED = auto()  # no new sessions: takes out what a reviewer has accepted


class FixOptions(Struct, frozen=True):
    mode: Mode
    concurrency: int | None = None
    test_command: str | None = None  # in place of each repository's own
    sandbox: SandboxChoice = SandboxChoice.AUTO
