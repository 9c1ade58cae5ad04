"""RedAmon mode. Without WEBAPP_API_URL, nothing here does anything."""

from collections.abc import Collection

from cypherfix.service.context import Context


def pull(context: Context) -> None:
    """Takes over RedAmon's settings for the project, its own rows and its status changes."""


def push(context: Context, ids: Collection[str] | None = None) -> None:
    """Brings RedAmon's copies of these remediations, or of all, up to date."""


def local_id(context: Context, their_or_our_id: str) -> str:
    return their_or_our_id
