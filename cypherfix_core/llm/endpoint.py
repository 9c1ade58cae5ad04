"""How the server and the commands that share its home find the self-hosted model."""

import os
import tempfile
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct
from pydantic import SecretStr

from cypherfix_core.home import Home
from cypherfix_core.llm.routes import Route
from cypherfix_core.settings import Settings


class Endpoint(Struct, frozen=True, kw_only=True):
    model: str
    window: int
    key: str
    address: str


class _Announcement(Struct, frozen=True):
    endpoint: Endpoint
    pid: int
    started: float  # tells the process from a later one with its pid


def announce(home: Home, endpoint: Endpoint) -> None:
    """Holds while this process lives: after that, its port may be anybody's."""
    me = psutil.Process()
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=home.root)  # which only its owner can read
    with os.fdopen(descriptor, "wb") as file:
        file.write(msgspec.json.encode(_Announcement(endpoint, me.pid, me.create_time())))
    Path(draft).replace(_file(home))


def settings_for(name: str, settings: Settings, home: Home) -> Settings:
    """Points `openai_compat/` at the self-hosted model, if that is the one named."""
    endpoint = _announced(home)
    if endpoint is None or name != f"{Route.OPENAI_COMPAT}/{endpoint.model}":
        return settings
    return settings.model_copy(
        update={
            "openai_compat_base_url": endpoint.address,
            "openai_compat_api_key": SecretStr(endpoint.key),
            "cypherfix_model_window": str(endpoint.window),
            "cypherfix_model_price": "0,0",
        }
    )


def _announced(home: Home) -> Endpoint | None:
    try:
        announcement = msgspec.json.decode(_file(home).read_bytes(), type=_Announcement)
        process = psutil.Process(announcement.pid)
        # A start time is worked out from the clock, so it moves a little when the clock is set.
        is_same = abs(process.create_time() - announcement.started) < 5
        is_alive = is_same and process.status() != psutil.STATUS_ZOMBIE
    except (OSError, ValueError, psutil.Error):
        return None
    return announcement.endpoint if is_alive else None


def _file(home: Home) -> Path:
    return home.root / "self-hosted-model.json"
