"""The three WebSockets."""

from fastapi import APIRouter, WebSocket

from cypherfix.api.access import socket_caller
from cypherfix.api.sockets.campaign import CampaignConversation
from cypherfix.api.sockets.codefix import FixConversation
from cypherfix.api.sockets.conversation import Conversation
from cypherfix.api.sockets.feed import Feed
from cypherfix.api.sockets.triage import TriageConversation

router = APIRouter(prefix="/ws")


@router.websocket("/cypherfix-triage")
async def triage(websocket: WebSocket) -> None:
    await _serve(websocket, TriageConversation)


@router.websocket("/cypherfix-codefix")
async def codefix(websocket: WebSocket) -> None:
    await _serve(websocket, FixConversation)


@router.websocket("/cypherfix-campaign")
async def campaign(websocket: WebSocket) -> None:
    await _serve(websocket, CampaignConversation)


async def _serve(websocket: WebSocket, kind: type[Conversation]) -> None:
    if caller := await socket_caller(websocket, f"cypherfix-{kind.name}"):
        state = websocket.app.state
        if not hasattr(state, "feed"):
            state.feed = Feed(state.home)
        await kind(websocket, caller, state.feed).hold()
