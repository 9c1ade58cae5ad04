"""A forge: GitHub, or a server that speaks its API."""

import re

from msgspec import Struct


class Forge(Struct, frozen=True):
    api_url: str
    token: str | None = None

    def __repr__(self) -> str:
        return f"Forge({self.api_url!r})"

    @property
    def web_url(self) -> str:
        """Where its repositories are, which is the only place that git may send the token."""
        if (without_path := re.sub(r"/api/v\d+$", "", self.api_url)) != self.api_url:
            return without_path
        return self.api_url.replace("://api.", "://", 1)
