"""Reads the host's settings for package tools, and keeps their credentials back."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from sandbox.network.policy import HostPort

_Parsed = TypeVar("_Parsed")

_VARIABLE = re.compile(r"\$\{(?:env\.)?(\w+)\}")
_SECRET_NAME = re.compile("TOKEN|SECRET|PASSW|KEY|AUTH|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 8
_NETRC_MACHINE = re.compile(r"\bmachine\s+(\S+)")


class PackageMirror(Struct, frozen=True):
    url: str  # without credentials
    endpoint: HostPort
    has_credentials: bool


class HostConfig:
    """Notes every mirror and every file of certificates that the tools' settings name."""

    def __init__(self, environ: Mapping[str, str], etc: Path = Path("/etc")) -> None:
        self.environ = {name: value for name, value in environ.items() if value}
        self.etc = etc
        self.home = self.path("HOME") or Path.home()
        self.config = self.path("XDG_CONFIG_HOME") or self.home / ".config"
        self.mirrors: list[PackageMirror] = []
        self.certificates: list[Path] = []
        self._secrets = [
            value
            for name, value in self.environ.items()
            if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
        ]
        self._logins = _NETRC_MACHINE.findall(self.text(self.path("NETRC") or self.home / ".netrc"))

    def path(self, variable: str) -> Path | None:
        """Reads a path from a variable, if absolute: the current folder may be a repository."""
        path = Path(self.environ.get(variable, ""))
        return path if path.is_absolute() else None

    def text(self, file: Path | None) -> str:
        try:
            return file.read_text(encoding="utf-8-sig", errors="replace") if file else ""
        except OSError:
            return ""

    def parsed(self, file: Path | None, parse: Callable[[str], _Parsed]) -> _Parsed:
        """A file that is not there is parsed as an empty one."""
        try:
            return parse(self.text(file))
        except Exception:  # Each parser has errors of its own, which quote the file's secrets.
            raise InputError(
                f"{file}: cannot be read, so its package mirrors are not known; mend or remove it"
            ) from None

    def trust(self, file: str | None) -> None:
        if file and Path(file).is_absolute():
            self.certificates.append(Path(file))

    def mirror(self, given: str, setting: str, *, has_credentials: bool = False) -> str:
        """Notes a mirror, and gives its address as a sandbox may know it."""
        given = _VARIABLE.sub(lambda name: self.environ.get(name[1], name[0]), given.strip())
        try:
            parts = urlsplit(given)
            is_web = parts.scheme in ("http", "https")
            endpoint = HostPort.of_url(given) if is_web else None
            if "@" in parts.path and not parts.netloc and parts.scheme != "file":
                raise ValueError("credentials that cannot be told from the rest")
        except ValueError:
            raise InputError(
                f"{setting}: a package mirror's address cannot be read; write it like "
                "https://HOST/PATH, with any password percent-encoded"
            ) from None
        path = "/".join(map(self._without_token, parts.path.split("/")))
        public = parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query="")
        url = public._replace(fragment="").geturl()
        if endpoint:
            withheld = has_credentials or public != parts or endpoint.host in self._logins
            self.mirrors.append(PackageMirror(url, endpoint, withheld))
        return url

    def _without_token(self, part: str) -> str:
        """Some mirrors take a token as a part of the path."""
        return part if mask(part, self._secrets) == part else "withheld"
