"""The indexes of pip and uv. A tool that has none of its own on the host gets the other's."""

import tomllib
from configparser import RawConfigParser

import msgspec
from msgspec import Struct

from sandbox.network.host import HostConfig
from sandbox.network.policy import HostPort
from sandbox.network.tools.interface import BUNDLE, ToolSettings


class _Indexes(Struct, frozen=True):
    default: str
    extra: list[str]  # uv's may be NAME=URL


class _UvIndex(Struct, frozen=True):
    url: str
    name: str = ""
    default: bool = False
    explicit: bool = False


class _UvFile(Struct, frozen=True, rename="kebab"):
    index: list[_UvIndex] = []
    index_url: str = ""
    extra_index_url: list[str] = []


def settings(host: HostConfig, proxy: HostPort) -> ToolSettings:
    options = _pip_options(host)
    host.trust(options.get("cert"))
    pip = _Indexes(
        host.mirror(options.get("index-url", ""), "pip's index-url"),
        [
            host.mirror(url, "pip's extra-index-url")
            for url in options.get("extra-index-url", "").split()
        ],
    )
    uv = _uv_indexes(host)
    insecure = options.get("trusted-host", "").split()
    env = {
        "PIP_INDEX_URL": pip.default or uv.default,
        "PIP_EXTRA_INDEX_URL": " ".join(pip.extra or [_named(one)[1] for one in uv.extra]),
        "PIP_TRUSTED_HOST": " ".join(insecure),
        "PIP_CERT": str(BUNDLE),
        "PIP_NO_INPUT": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_DEFAULT_INDEX": uv.default or pip.default,
        "UV_INDEX": " ".join(uv.extra or pip.extra),
        "UV_INSECURE_HOST": host.environ.get("UV_INSECURE_HOST", " ".join(insecure)),
    }
    return ToolSettings({name: value for name, value in env.items() if value})


def _pip_options(host: HostConfig) -> dict[str, str]:
    options: dict[str, str] = {}
    for file in (
        host.etc / "xdg/pip/pip.conf",
        host.etc / "pip.conf",
        host.home / ".pip/pip.conf",
        host.config / "pip/pip.conf",
        host.path("PIP_CONFIG_FILE"),
    ):
        options |= host.parsed(file, _read_pip_conf)
    for name, value in host.environ.items():
        if name.startswith("PIP_"):
            options[name.removeprefix("PIP_").lower().replace("_", "-")] = value
    return options


def _read_pip_conf(text: str) -> dict[str, str]:
    parser = RawConfigParser()
    parser.read_string(text)
    return {
        name.replace("_", "-"): value
        for section in ("global", "install")
        if section in parser
        for name, value in parser.items(section)
    }


def _uv_indexes(host: HostConfig) -> _Indexes:
    env = host.environ
    defaults = [env.get("UV_DEFAULT_INDEX", ""), env.get("UV_INDEX_URL", "")]
    extra = [*env.get("UV_INDEX", "").split(), *env.get("UV_EXTRA_INDEX_URL", "").split()]
    for file in (host.path("UV_CONFIG_FILE"), host.config / "uv/uv.toml", host.etc / "uv/uv.toml"):
        found = host.parsed(file, lambda text: msgspec.convert(tomllib.loads(text), _UvFile))
        for index in found.index:
            entry = f"{index.name}={index.url}" if index.name else index.url
            if index.explicit:
                _uv_mirror(host, entry)
            else:
                (defaults if index.default else extra).append(entry)
        defaults.append(found.index_url)
        extra += found.extra_index_url
    default = _uv_mirror(host, next(filter(None, defaults), ""))
    return _Indexes(_named(default)[1], [_uv_mirror(host, entry) for entry in extra])


def _uv_mirror(host: HostConfig, entry: str) -> str:
    name, url = _named(entry)
    login = f"UV_INDEX_{name.upper().replace('-', '_')}_PASSWORD" in host.environ
    url = host.mirror(url, "uv's index", has_credentials=login)
    return f"{name}={url}" if name else url


def _named(entry: str) -> tuple[str, str]:
    name, is_named, url = entry.partition("=")
    return (name, url) if is_named and ":" not in name else ("", entry)
