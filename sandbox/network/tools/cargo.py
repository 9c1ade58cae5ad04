"""Cargo's source replacements and other registries."""

import json
import re
import tomllib

import msgspec
from msgspec import Struct

from sandbox.interface import SCRATCH
from sandbox.network.host import HostConfig
from sandbox.network.policy import HostPort
from sandbox.network.tools.interface import BUNDLE, ToolSettings

_INDEX_VARIABLE = re.compile(r"CARGO_REGISTRIES_(\w+)_INDEX")


class _Source(Struct, frozen=True, rename="kebab"):
    registry: str = ""
    replace_with: str = ""


class _Registry(Struct, frozen=True):
    index: str = ""
    token: str = ""


class _Http(Struct, frozen=True):
    cainfo: str = ""


class _File(Struct, frozen=True):
    source: dict[str, _Source] = {}
    registries: dict[str, _Registry] = {}
    http: _Http = _Http()


def settings(host: HostConfig, proxy: HostPort) -> ToolSettings:
    home = host.path("CARGO_HOME") or host.home / ".cargo"
    config, credentials = (
        host.parsed(home / (name if host.text(home / name) else f"{name}.toml"), _read)
        for name in ("config", "credentials")
    )
    host.trust(host.environ.get("CARGO_HTTP_CAINFO") or config.http.cainfo)

    def mirror(name: str, index: str) -> str:
        tokens = [file.registries.get(name, _Registry()).token for file in (config, credentials)]
        variable = f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_TOKEN"
        login = any(tokens) or variable in host.environ
        url = index.removeprefix("sparse+")
        return index.removesuffix(url) + host.mirror(url, f"Cargo's {name}", has_credentials=login)

    env = {"CARGO_NET_OFFLINE": "false", "CARGO_HTTP_CAINFO": str(BUNDLE)}
    for variable, index in host.environ.items():
        if named := _INDEX_VARIABLE.fullmatch(variable):
            env[variable] = mirror(named[1], index)
    lines = []
    for name, registry in config.registries.items():
        if registry.index:
            lines.append(_line("registries", name, "index", mirror(name, registry.index)))
    for name, source in config.source.items():
        if source.registry:
            lines.append(_line("source", name, "registry", mirror(name, source.registry)))
        # A source that is a folder of the host is not there to replace anything.
        if source.replace_with and config.source.get(source.replace_with) != _Source():
            lines.append(_line("source", name, "replace-with", source.replace_with))
    files = {"cargo/config.toml": "".join(lines)} if lines else {}
    return ToolSettings(env, {"CARGO_HOME": str(SCRATCH / "cargo")}, files)


def _read(text: str) -> _File:
    return msgspec.convert(tomllib.loads(text), _File)


def _line(table: str, name: str, key: str, value: str) -> str:
    return f"{table}.{json.dumps(name)}.{key} = {json.dumps(value)}\n"
