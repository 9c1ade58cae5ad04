"""`/ws/cypherfix-campaign`: a campaign's events, and the commands that steer it."""

from datetime import UTC, datetime
from functools import partial

from msgspec import to_builtins

from cypherfix.api.sockets.feed import Idle
from cypherfix.api.sockets.handler import SocketHandler, Stream
from cypherfix.api.sockets.protocol import Command, Decision, Guidance, Init, Message, Pause, Stop
from cypherfix.service.context import Context
from cypherfix.service.fixes import campaigns, sessions
from cypherfix_core.errors import ConflictError, InputError


class CampaignHandler(SocketHandler):
    name = "campaign"
    _campaign_id = ""

    async def _connect(self, init: Init) -> None:
        if init.campaign_id is None:
            raise InputError("init: name the campaign in `campaign_id`")
        self._campaign_id = (await self._call(campaigns.find, init.campaign_id)).id
        self._follow(
            self._campaign_id, init.last_number, partial(self._forward, init.remediation_id)
        )

    async def _handle(self, command: Command) -> None:
        await self._call(_apply, self._campaign_id, command)

    async def _forward(self, only: str | None, stream: Stream) -> None:
        """With `only`, the events of that fix and those of the campaign as a whole."""
        async for item in stream:
            if isinstance(item, Idle):
                await self._send(Message("idle", to_builtins(item)))
            elif only is None or getattr(item.event, "remediation_id", "") in ("", only):
                payload = to_builtins(item.event)
                at = datetime.fromtimestamp(item.at, UTC).isoformat()
                await self._send(Message(payload.pop("type"), payload, item.number, at))


def _apply(context: Context, campaign_id: str, command: Command) -> None:
    match command:
        case Pause():
            campaigns.pause(context, campaign_id)
        case Stop(None):
            campaigns.stop(context, campaign_id)
        case Stop(key):
            sessions.stop(context, _running_fix(context, campaign_id, key))
        case Guidance(message, key):
            sessions.guide(context, _running_fix(context, campaign_id, key), message)
        case Decision(block_id, decision, reason, key):
            key, accepted = _running_fix(context, campaign_id, key), decision == "accept"
            if not sessions.decide(context, key, block_id, accepted=accepted, reason=reason or ""):
                raise ConflictError(f"{block_id}: it is not waiting for a decision")


def _running_fix(context: Context, campaign_id: str, key: str | None) -> str:
    if key is None:
        raise InputError("name the fix session in `remediation_id`")
    if [one.campaign_id for one in context.store.remediations.get([key])] != [campaign_id]:
        raise ConflictError(f"{key}: campaign {campaign_id} is not fixing it")
    return key
