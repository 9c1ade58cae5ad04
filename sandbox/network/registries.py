"""All that one sandbox needs to reach the registries, from the host's settings."""

from collections.abc import Mapping

from sandbox.network import trust
from sandbox.network.credentials import wanting_credentials
from sandbox.network.host import Host
from sandbox.network.journal import Journal
from sandbox.network.policy import Endpoint, read_policy
from sandbox.network.proxy import Proxy
from sandbox.network.routes import Routes
from sandbox.network.tools import tool_settings
from sandbox.network.tools.interface import BUNDLE, JAVA_TRUST_STORE

PROXY = Endpoint("127.0.0.1", 31280)


class Registries:
    def __init__(self, environ: Mapping[str, str], journal: Journal) -> None:
        self._host = Host(environ)
        self._journal = journal
        self.settings = tool_settings(self._host, PROXY)
        self.policy = read_policy(environ, (mirror.endpoint for mirror in self._host.mirrors))
        self._routes = Routes(self.policy, environ)
        self.proxy = Proxy(self._routes, journal)
        self._authorities = trust.authorities(self._host)
        self._bundle = trust.bundle(self._authorities)

    def files(self) -> dict[str, bytes]:
        return {
            **{name: text.encode() for name, text in self.settings.files.items()},
            BUNDLE.name: self._bundle.encode(),
            JAVA_TRUST_STORE.name: trust.java_trust_store(self._host, self._authorities),
        }

    async def explain_failure(self, output: str) -> list[str]:
        return await wanting_credentials(
            self._host.mirrors, self._journal, output, self._routes, self._bundle
        )
