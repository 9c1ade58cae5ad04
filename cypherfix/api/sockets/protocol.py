"""The sockets' messages: RedAmon's envelope, and what a client may send in it."""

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
    number: int | None = None  # only for a message made from the event log
    at: str | None = None
    session_id: str | None = None


def error(message: str, *, recoverable: bool) -> Message:
    return Message("error", {"message": message, "recoverable": recoverable})


class Command(Struct, frozen=True):
    """A message from a client."""


class Init(Command, frozen=True):
    project_id: str | None = None
    session_id: Id | None = None
    campaign_id: Id | None = None
    remediation_id: Id | None = None
    triage_id: Id | None = None
    last_number: Annotated[int, Meta(ge=0, le=2**53)] = 0


class Ping(Command, frozen=True):
    pass


class StartTriage(Command, frozen=True):
    pass


class StartFix(Command, frozen=True):
    remediation_id: Id


class Decision(Command, frozen=True):
    block_id: Id
    decision: Literal["accept", "reject"]
    reason: str | None = None
    remediation_id: Id | None = None


class Guidance(Command, frozen=True):
    message: Annotated[str, Meta(min_length=1)]
    remediation_id: Id | None = None


class Pause(Command, frozen=True):
    pass


class Stop(Command, frozen=True):
    remediation_id: Id | None = None


_TYPES: dict[str, type[Command]] = {
    "init": Init,
    "ping": Ping,
    "start_triage": StartTriage,
    "start_fix": StartFix,
    "block_decision": Decision,
    "guidance": Guidance,
    "pause": Pause,
    "stop": Stop,
}


def parse(frame: Frame) -> Command | None:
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
