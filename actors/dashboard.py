"""Where Ray's dashboard is, and what our actors show in it."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import ray._private.services
import ray._private.worker
import ray._raylet

TOKEN_FILE = "dashboard-token"  # in the folder of a cluster that we started

# Ray has no public way to do any of this.
_worker: Any = ray._private.worker
_services: Any = ray._private.services
_raylet: Any = ray._raylet


def address() -> str | None:
    # A worker's own node record makes an address up when there is no dashboard.
    where = _services.get_webui_url_from_internal_kv()
    return f"http://{where}" if where else None


def directions() -> str | None:
    """One line that lets a user in, and can be logged."""
    if not (url := address()):
        return None
    file = Path(_worker.global_worker.node.get_temp_dir_path(), TOKEN_FILE)
    token = f"its token is in {file}" if file.exists() else "`ray get-auth-token` gives its token"
    return f"Ray's dashboard is at {url} ({token})."


def show(actor: str, doing: str) -> None:
    """The process title is the only text there that an actor can change as it works.

    Every user of the machine can read it, so it never says what a weakness is.
    """
    _raylet.setproctitle(f"ray::{actor} {doing}")


def keep_title() -> None:
    """Otherwise Ray retitles this process around every call that it takes."""
    _worker._changeproctitle = lambda *_: nullcontext()
