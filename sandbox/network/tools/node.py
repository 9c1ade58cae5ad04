"""The registries of npm, which pnpm, Yarn and Corepack get too."""

import json
import re

from sandbox.network.host import HostConfig
from sandbox.network.policy import HostPort
from sandbox.network.tools.interface import BUNDLE, ToolSettings

_LINE = re.compile(r"""^[ \t]*([^\s=;#]+)[ \t]*=[ \t]*["']?(.*?)["']?[ \t\r]*$""", re.MULTILINE)
_REGISTRY = re.compile(r"(?:@([\w.-]+):)?registry")
_LOGIN = re.compile(r"(//.*:)?_(?:auth|authToken|password)", re.IGNORECASE)


def settings(host: HostConfig, proxy: HostPort) -> ToolSettings:
    options = _npm_options(host)
    host.trust(options.get("cafile"))
    host.trust(host.environ.get("NODE_EXTRA_CA_CERTS"))
    logins = [login[1] or "" for name in options if (login := _LOGIN.fullmatch(name))]
    by_scope = {
        key[1] or "": host.mirror(
            url,
            f"npm's {name}",
            has_credentials=any(login.rstrip("/:") in url for login in logins),
        )
        for name, url in options.items()
        if url and (key := _REGISTRY.fullmatch(name))
    }
    env = {
        "NODE_EXTRA_CA_CERTS": str(BUNDLE),
        "npm_config_update_notifier": "false",
        "YARN_HTTP_PROXY": f"http://{proxy}",
        "YARN_HTTPS_PROXY": f"http://{proxy}",
    }
    corepack = host.mirror(host.environ.get("COREPACK_NPM_REGISTRY", ""), "COREPACK_NPM_REGISTRY")
    if registry := corepack or by_scope.get(""):
        env["COREPACK_NPM_REGISTRY"] = registry.rstrip("/")
    # Files, not variables, so that a repository's own settings win as they do on the host.
    npmrc = "".join(
        f"@{scope}:registry={url}\n" if scope else f"registry={url}\n"
        for scope, url in by_scope.items()
    )
    files = {"home/.npmrc": npmrc, "home/.yarnrc.yml": _yarnrc(by_scope)}
    return ToolSettings(env, files=files if by_scope else {})


def _npm_options(host: HostConfig) -> dict[str, str]:
    given = {
        name.lower().removeprefix("npm_config_"): value
        for name, value in host.environ.items()
        if name.lower().startswith("npm_config_")
    }
    options: dict[str, str] = {}
    for kind, usual in (("globalconfig", host.etc / "npmrc"), ("userconfig", host.home / ".npmrc")):
        variable = f"npm_config_{kind}"
        file = host.path(variable) or host.path(variable.upper()) or usual
        options |= _LINE.findall(host.text(file))
    if yarn := host.environ.get("YARN_NPM_REGISTRY_SERVER") or host.environ.get("YARN_REGISTRY"):
        options.setdefault("registry", yarn)
    return options | given


def _yarnrc(by_scope: dict[str, str]) -> str:
    """For Yarn 2 and later, which read no .npmrc. JSON is YAML."""
    servers = {scope: {"npmRegistryServer": url.rstrip("/")} for scope, url in by_scope.items()}
    plain = [HostPort.of_url(url).host for url in by_scope.values() if url.startswith("http://")]
    default = servers.pop("", {})
    return json.dumps({**default, "npmScopes": servers, "unsafeHttpWhitelist": plain})
