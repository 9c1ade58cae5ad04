"""How an attempt to publish a branch ends, unless it fails."""

from msgspec import Struct


class Published(Struct, frozen=True):
    pr_url: str | None
    note: str = ""


class Withheld(Struct, frozen=True):
    """Nothing went wrong, but a person must act first."""

    reason: str
    waits: bool = False  # its changes stay accepted, and a follow-up will find them ready
