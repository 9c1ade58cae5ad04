"""All that one sandbox needs to reach the registries, from the host's settings."""

import asyncio
import re
import ssl
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

import h11

from sandbox.interface import Network
from sandbox.network import trust
from sandbox.network.connector import Connector, ask
from sandbox.network.host import HostConfig, PackageMirror
from sandbox.network.policy import HostPort, UnreachableError, read_policy
from sandbox.network.proxy import NetworkLog, Proxy
from sandbox.network.tools import tool_settings
from sandbox.network.tools.interface import BUNDLE, JAVA_TRUST_STORE

PROXY = HostPort("127.0.0.1", 31280)

_ASK_SECONDS = 10
_TAIL_CHARACTERS = 2**16
_DENIAL = re.compile(
    r"\b(?:E|FETCH_|got |status(?: code)?:? |code:? |error:? )40[13]\b"
    r"|\b40[13]\W+(?:Unauthorized|Forbidden)",
    re.IGNORECASE,
)


class Registries:
    def __init__(self, environ: Mapping[str, str], network: Network, log: NetworkLog) -> None:
        self._host = HostConfig(environ)
        self._log = log
        self.settings = tool_settings(self._host, PROXY)
        mirrors = (mirror.endpoint for mirror in self._host.mirrors)
        self.policy = read_policy(environ, mirrors, network)
        self._connector = Connector(self.policy, environ)
        self.proxy = Proxy(self._connector, log)
        self._authorities = trust.authorities(self._host)
        self._bundle = trust.bundle(self._authorities)

    def files(self) -> dict[str, bytes]:
        return {
            **{name: text.encode() for name, text in self.settings.files.items()},
            BUNDLE.name: self._bundle.encode(),
            JAVA_TRUST_STORE.name: trust.java_trust_store(self._host, self._authorities),
        }

    async def explain_failure(self, output: str) -> list[str]:
        """Returns a line for each mirror that the command reached and that wants credentials.

        The proxy cannot see into TLS and pip hides the status, so the mirror is asked too.
        """
        # The proxy's own refusals are 403 as well.
        is_denied = not self._log.complaints and _DENIAL.search(output[-_TAIL_CHARACTERS:])
        lines = {}
        for mirror in self._host.mirrors:
            if mirror.endpoint not in self._log.contacted or mirror.endpoint in lines:
                continue
            # Without a login on the host, 403 may only mean that the mirror lists no folders.
            denials = (401, 403) if mirror.has_credentials else (401,)
            is_evident = is_denied and mirror.has_credentials
            if is_evident or await self._status(mirror) in denials:
                lines[mirror.endpoint] = (
                    f"the mirror {mirror.endpoint} wants credentials, which never enter the "
                    "sandbox; let this machine read it without them, or use a mirror that adds them"
                )
        return list(lines.values())

    async def _status(self, mirror: PackageMirror) -> int | None:
        url = urlsplit(mirror.url)
        try:
            async with asyncio.timeout(_ASK_SECONDS):
                route = await self._connector.open(mirror.endpoint, tunnel=url.scheme == "https")
                try:
                    if url.scheme == "https":
                        context = ssl.create_default_context(cadata=self._bundle or None)
                        await route.stream.writer.start_tls(
                            context, server_hostname=mirror.endpoint.host
                        )
                    request = h11.Request(
                        method="GET",
                        target=route.origin + quote(url.path or "/", safe="/%@:").encode(),
                        headers=[(b"Host", url.netloc.encode()), *route.headers],
                    )
                    return await ask(route.stream, request)
                finally:
                    route.stream.drop()
        except (OSError, UnreachableError):
            return None
