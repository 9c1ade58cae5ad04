"""Go's module proxies and checksum database."""

import re

from sandbox.interface import SCRATCH
from sandbox.network.host import HostConfig
from sandbox.network.policy import HostPort
from sandbox.network.tools.interface import ToolSettings

_PATTERNS = ("GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE")


def settings(host: HostConfig, proxy: HostPort) -> ToolSettings:
    lines = host.text(host.path("GOENV") or host.config / "go/env").splitlines()
    options = dict(line.partition("=")[::2] for line in lines) | host.environ

    def mirror(entry: re.Match[str]) -> str:
        if entry[0] in ("direct", "off"):
            return entry[0]
        return host.mirror(entry[0] if "://" in entry[0] else f"https://{entry[0]}", "GOPROXY")

    proxies = re.sub(r"[^,|\s]+", mirror, options.get("GOPROXY", ""))
    env = {name: options[name] for name in _PATTERNS if name in options}
    env["GOPROXY"] = "" if proxies == "off" else proxies  # Empty, it is Go's default.
    if database := options.get("GOSUMDB", "").split():
        name, *urls = database
        env["GOSUMDB"] = " ".join([name, *(host.mirror(url, "GOSUMDB") for url in urls)])
    return ToolSettings(env, defaults={"GOMODCACHE": str(SCRATCH / "go-modules")})
