"""The Pythons and platforms that a project's files say it runs on."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec import Struct
from packaging.markers import Marker
from packaging.version import Version

from codefix.packages.interface import PackageError, Workdir
from codefix.packages.python import ranges
from codefix.packages.python.projects import PROJECT_FILES, read_project, toml_of
from codefix.packages.python.requirements import load
from codefix.packages.tables import table

_PYTHONS = ("2.7", *(f"3.{minor}" for minor in range(5, 20)))
_PLATFORMS = {
    "linux": {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
    "windows": {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
    "macos": {"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
}
_PINNED = re.compile(r"^(?:c?python[-@]?)?([23]\.\d+(?:\.\d+)?)", re.MULTILINE)
_NAMED = re.compile(r"""python_(?:full_)?version (<=?|>=?|[=~]=) ["'](\d+(?:\.\d+)?)""")


class Runtime(Struct, frozen=True):
    python: str
    platform: str = "linux"

    def __str__(self) -> str:
        return f"Python {self.python}" + (
            "" if self.platform == "linux" else f" on {self.platform}"
        )

    @property
    def full_version(self) -> str:
        """A Python that is named without its patch release counts as the latest one."""
        return self.python if self.python.count(".") > 1 else f"{self.python}.99"

    @property
    def sort_key(self) -> Version:
        return Version(self.full_version)

    @property
    def options(self) -> list[str]:
        other = [] if self.platform == "linux" else [f"--python-platform={self.platform}"]
        return [f"--python-version={self.full_version}", *other]

    def admits(self, marker: object) -> bool:
        minor = self.full_version.rpartition(".")[0]
        python = {"python_version": minor, "python_full_version": self.full_version}
        try:
            return not marker or Marker(str(marker)).evaluate(python | _PLATFORMS[self.platform])
        except (ValueError, KeyError):
            raise PackageError(f"cannot tell where the marker `{marker}` holds") from None


def sandbox_python(workdir: Workdir) -> str:
    said = workdir.run("python3", "-ISc", "import sys; print(*sys.version_info[:2], sep='.')")
    return said.split()[-1]


def runtimes_of(workdir: Workdir, markers: Collection[str], default: str) -> list[Runtime]:
    """Lowest first. Where the project names no Python, its markers and `default` do."""
    named = {python for marker in markers for python in _named_by(marker)}
    pythons = set(_pinned(workdir))
    if supported := _supported(workdir):
        top = max(default, supported[0], *named, key=Version)
        pythons.update(one for one in supported if Version(one) <= Version(top))
    elif not pythons:
        low, *_, top = sorted([default, default, *named], key=Version)
        pythons.update(one for one in _PYTHONS if Version(low) <= Version(one) <= Version(top))
    return on_any_platform(pythons)


def on_any_platform(pythons: Collection[str] = _PYTHONS) -> list[Runtime]:
    return [Runtime(one, place) for place in _PLATFORMS for one in sorted(pythons, key=Version)]


def _pinned(workdir: Workdir) -> list[str]:
    if (pipfile := workdir.manifests.path("Pipfile")) in workdir.manifests.files:
        required = table(toml_of(load(workdir.read, pipfile)), "requires")
        if found := _PINNED.findall("\n".join(map(str, required.values()))):
            return found
    folder = PurePosixPath(workdir.manifests.root)
    for place in (folder, *folder.parents):
        if content := workdir.read(str(place / ".python-version")):
            return _PINNED.findall(content.decode("utf-8-sig", "replace"))
    return []


def _supported(workdir: Workdir) -> list[str]:
    for path in map(workdir.manifests.path, PROJECT_FILES):
        with suppress(PackageError):  # most projects lack one of these files
            if ranges.floor(written := read_project(load(workdir.read, path)).python):
                ends = ((one, (one, Runtime(one).full_version)) for one in _PYTHONS)
                return [one for one, both in ends if any(ranges.admits(written, v) for v in both)]
    return []


def _named_by(marker: str) -> Iterator[str]:
    """`python_version < "3.11"` is written for 3.10, and `< "4"` for none in particular."""
    for sign, text in _NAMED.findall(marker):
        if (version := Version(text)) > Version(_PYTHONS[-1]):
            continue
        if sign == "<":
            yield from [one for one in _PYTHONS if Version(one) < version][-1:]
        elif text in _PYTHONS:
            yield from _PYTHONS[_PYTHONS.index(text) + (sign == ">") :][:1]
