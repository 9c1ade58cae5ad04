"""Each package tool's settings for a sandbox that reaches the registries."""

from sandbox.network.host import HostConfig
from sandbox.network.policy import HostPort
from sandbox.network.tools import cargo, go, gradle, maven, node, python
from sandbox.network.tools.interface import BUNDLE, ToolSettings

_TOOLS = (
    python.settings,
    node.settings,
    go.settings,
    cargo.settings,
    maven.settings,
    gradle.settings,
)


def tool_settings(host: HostConfig, proxy: HostPort) -> ToolSettings:
    """Leaves `host` with the mirrors and certificates that it came upon."""
    proxies = {
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://{proxy}"),
        "NO_PROXY": "localhost,127.0.0.1,::1",
    }
    bundles = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO")
    for name in bundles:
        host.trust(host.environ.get(name))
    shared = ToolSettings(
        {
            **proxies,
            **{name.lower(): value for name, value in proxies.items()},
            **dict.fromkeys(bundles, str(BUNDLE)),
            "GIT_TERMINAL_PROMPT": "0",
        }
    )
    return sum((tool(host, proxy) for tool in _TOOLS), shared)
