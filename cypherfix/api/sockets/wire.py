"""RedAmon's envelope, and what a client may say in it."""

from typing import Annotated, Any, Literal

from msgspec import DecodeError, Meta, Struct, ValidationError, convert, json
from starlette.types import Message as Frame

from cypherfix_core.errors import InputError

MAX_FRAME_CHARS = 65_536
_CAUSE_CHARS = 200

Id = Annotated[str, Meta(pattern=r"\A[!-~]{1,200}\Z")]


class Message(Struct, frozen=True, omit_defaults=True):
    type: str
    payload: dict[str, Any] | None = None
    number: int | None = None  # of one that comes from the log
    at: str | None = None
    session_id: str | None = None


def error(message: str, *, recoverable: bool) -> Message:
    return Message("error", {"message": message, "recoverable": recoverable})


class Said(Struct, frozen=True):
    """What a client said."""


class Init(Said, frozen=True):
    project_id: str | None = None
    session_id: Id | None = None
    campaign_id: Id | None = None
    remediation_id: Id | None = None
    triage_id: Id | None = None
    last_number: Annotated[int, Meta(ge=0, le=2**53)] = 0


class Ping(Said, frozen=True):
    pass


class StartTriage(Said, frozen=True):
    pass


class StartFix(Said, frozen=True):
    remediation_id: Id


class Decision(Said, frozen=True):
    block_id: Id
    decision: Literal["accept", "reject"]
    reason: str | None = None
    remediation_id: Id | None = None


class Guidance(Said, frozen=True):
    message: Annotated[str, Meta(min_length=1)]
    remediation_id: Id | None = None


class Pause(Said, frozen=True):
    pass


class Stop(Said, frozen=True):
    remediation_id: Id | None = None


_TYPES: dict[str, type[Said]] = {
    "init": Init,
    "ping": Ping,
    "start_triage": StartTriage,
    "start_fix": StartFix,
    "block_decision": Decision,
    "guidance": Guidance,
    "pause": Pause,
    "stop": Stop,
}


def parse(frame: Frame) -> Said | None:
    """None for an unknown type, which both sides ignore."""
    text = frame.get("text")
    if text is None:
        raise InputError("a binary frame cannot be read; send JSON as text")
    if len(text) > MAX_FRAME_CHARS:
        raise InputError(f"the message is longer than {MAX_FRAME_CHARS} characters")
    try:
        fields = json.decode(text)
    except (DecodeError, RecursionError, UnicodeError) as cause:
        raise InputError("the message is not valid JSON") from cause
    if not isinstance(fields, dict) or not isinstance(name := fields.get("type"), str):
        raise InputError('a message is an object with a "type" and a "payload"')
    if name not in _TYPES:
        return None
    payload = fields.get("payload")
    if not isinstance(payload, dict | None):
        raise InputError(f'{name}: "payload" must be an object')
    try:
        return convert(fields | (payload or {}), _TYPES[name])
    except ValidationError as cause:
        raise InputError(f"{name}: {str(cause)[:_CAUSE_CHARS]}") from cause
