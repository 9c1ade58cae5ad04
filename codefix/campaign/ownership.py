"""Lets this machine see at once that a campaign's owner has died. Others wait for its lease."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cypherfix_core.home import Home


@contextmanager
def owning(home: Home, campaign_id: str) -> Iterator[None]:
    path = _path(home, campaign_id)
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def owner_has_died(home: Home, campaign_id: str) -> bool:
    """The system frees a dead process's lock, and only a clean end removes the file."""
    with suppress(FileNotFoundError, BlockingIOError), _path(home, campaign_id).open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _path(home: Home, campaign_id: str) -> Path:
    return home.root / "locks" / f"campaign-{campaign_id}"
