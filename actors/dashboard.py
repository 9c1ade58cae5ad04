"""Where Ray's dashboard is, and what our actors show in it."""

from pathlib import Path

import ray

from actors import ray_private

TOKEN_FILE = "dashboard-token"  # in the folder of a cluster that we started


def directions() -> str | None:
    """One line that tells a user how to open the dashboard. It holds no token, so can be logged."""
    if not (address := ray_private.dashboard_address()):
        return None
    file = Path(ray.get_runtime_context().get_temp_dir(), TOKEN_FILE)
    token = f"its token is in {file}" if file.exists() else "`ray get-auth-token` gives its token"
    return f"Ray's dashboard is at http://{address} ({token})."


def show(actor: str, doing: str) -> None:
    """Sets the process title, the only text in the dashboard that an actor can change.

    Every user of the machine can read it, so it never says what a weakness is.
    """
    ray_private.set_process_title(f"ray::{actor} {doing}")
