"""The three WebSockets."""

from fastapi import APIRouter, WebSocket

from cypherfix.api.access import socket_caller
from cypherfix.api.sockets.campaign import CampaignHandler
from cypherfix.api.sockets.codefix import FixHandler
from cypherfix.api.sockets.feed import EventFeed
from cypherfix.api.sockets.handler import SocketHandler
from cypherfix.api.sockets.triage import TriageHandler

router = APIRouter(prefix="/ws")


@router.websocket("/cypherfix-triage")
async def triage(websocket: WebSocket) -> None:
    await _serve(websocket, TriageHandler)


@router.websocket("/cypherfix-codefix")
async def codefix(websocket: WebSocket) -> None:
    await _serve(websocket, FixHandler)


@router.websocket("/cypherfix-campaign")
async def campaign(websocket: WebSocket) -> None:
    await _serve(websocket, CampaignHandler)


async def _serve(websocket: WebSocket, kind: type[SocketHandler]) -> None:
    if caller := await socket_caller(websocket, f"cypherfix-{kind.name}"):
        state = websocket.app.state
        if not hasattr(state, "feed"):
            state.feed = EventFeed(state.home)
        await kind(websocket, caller, state.feed).serve()
