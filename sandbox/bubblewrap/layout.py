"""Lays out the files and the environment that a command sees under bubblewrap."""

import os
import shlex
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PurePath

from sandbox.installations import USUAL_PARTS, is_below, real
from sandbox.interface import CHECKOUT, SCRATCH, Mount, SandboxSetup
from sandbox.mounts import HOME, PROGRAMS, etc_files, standard_mounts
from sandbox.toolchain import Toolchain

USER_ID = 1000
_WRITABLE = (Path(SCRATCH), Path(HOME))
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")

_SYSTEM = (
    *(f"{prefix}{part}" for prefix in ("", "usr/", "usr/local/") for part in USUAL_PARTS),
    "usr/*-linux-*",
)
# When root owns the sandbox, commands can read whatever of root's is in view, so /etc is a list.
_ETC = (
    *("alternatives", "ld.so.cache", "ld-musl-*", "os-release", "debian_version", "fonts"),
    *("localtime", "timezone", "mime.types", "protocols", "services", "python3*"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates/extracted"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/java", "crypto-policies"),
    *("java", "java-*", "maven/m2.conf", "maven/logging", "m2.conf"),
)
_OWN_ETC = etc_files(USER_ID, USER_ID) | {
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n"
}
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")


def environment(toolchain: Toolchain, setup: SandboxSetup) -> dict[str, str]:
    folders = [str(_inside(folder)) for folder in toolchain.path]
    venv = 1 if "VIRTUAL_ENV" in toolchain.env else 0
    own = [folder for folder in folders[venv:] if folder not in _SYSTEM_PATH]
    return {
        "PATH": ":".join(
            [*map(str, setup.path), *folders[:venv], str(PROGRAMS), *own, *_SYSTEM_PATH]
        ),
        "HOME": str(HOME),
        "TMPDIR": str(SCRATCH),
        "LANG": "C.UTF-8",
        **{name: _inside_text(value) for name, value in toolchain.env.items()},
        **setup.env,
    }


def lay_out(checkout: Path, private: Path, toolchain: Toolchain, setup: SandboxSetup) -> list[str]:
    """Fills the sandbox's private folder, and gives the options that mount everything.

    Call it once, before any command: afterwards, what is in the writable folders cannot be trusted.
    """
    options: list[str | PurePath] = ["--proc", "/proc", "--dev", "/dev"]
    if os.geteuid() == 0:
        options += _hide_root_files(private)
    options += _bind_options(standard_mounts(checkout, private))
    options += ["--ro-bind", _write_programs(private / "programs", toolchain), PROGRAMS]
    for name, text in _OWN_ETC.items():
        (private / name).write_text(text)
        options += ["--ro-bind", private / name, f"/etc/{name}"]
    options += _host_files(checkout, private, toolchain)
    options += _bind_options(sorted(setup.mounts, key=lambda mount: mount.target))
    for folder in ("/proc", "/dev", "/"):
        options += ["--remount-ro", folder]
    return list(map(str, options))


def _bind_options(mounts: Iterable[Mount]) -> Iterator[str | PurePath]:
    for mount in mounts:
        yield from ("--bind" if mount.writable else "--ro-bind", mount.source, mount.target)


def _host_files(checkout: Path, private: Path, toolchain: Toolchain) -> Iterator[str | Path]:
    system, system_links = _system_files()
    roots = {*system, *toolchain.roots} - system_links.keys()
    links = system_links | toolchain.links
    secret = {*toolchain.hidden, real(Path.home()), checkout.parent}
    hidden = {path for path in secret if is_below(path, roots) and path.exists()}
    # Bubblewrap makes each mount point anew for every command, and would follow a link that the
    # previous command put on the way. So the way is a mount too, which cannot be replaced.
    ways = {
        Path(folder, path.relative_to(folder).parts[0])
        for path in (*roots, *links)
        for folder in _WRITABLE
        if path.parent.parts[: len(folder.parts)] == folder.parts and path.parent != folder
    } - roots
    blank = {path for path in hidden if path.is_dir()} | ways
    for path in sorted({*roots, *links, *hidden, *ways}):
        nearest = next((up for up in path.parents if up in roots or up in blank), None)
        in_view = nearest is not None and nearest not in blank
        if path in blank:
            yield from ("--tmpfs", _inside(path))
        elif path in hidden:
            yield from ("--ro-bind", _empty_file(private, path), _inside(path))
        elif not in_view and path in roots:
            yield from ("--ro-bind", path, _inside(path))
        elif not in_view and path.parent not in _WRITABLE:
            yield from ("--symlink", _inside_text(links[path]), _inside(path))
    for path in sorted(blank):
        yield from ("--remount-ro", _inside(path))


@cache
def _system_files() -> tuple[list[Path], dict[Path, str]]:
    """Returns the system's files, and the target of each that is a link to another of them."""
    system = [path for pattern in _SYSTEM for path in Path("/").glob(pattern) if path.exists()]
    etc = [path for pattern in _ETC for path in Path("/etc").glob(pattern) if path.exists()]
    links = (path for path in system if path.is_symlink() and real(path) in system)
    return system + etc, {path: str(path.readlink()) for path in links}


def _inside(path: Path) -> Path:
    """A host's path keeps its name inside, unless that would put it into the checkout."""
    return Path(f"/host{path}") if path.is_relative_to(CHECKOUT) else path


def _inside_text(text: str) -> str:
    return f"/host{text}" if text.startswith(f"{CHECKOUT}/") else text


def _empty_file(private: Path, hidden: Path) -> Path:
    empty = private / f"blank{hidden.suffix}"
    empty.write_text("<settings/>" if hidden.name == "settings.xml" else "")
    return empty


def _write_programs(folder: Path, toolchain: Toolchain) -> Path:
    # Scripts, not links: Python finds its virtual environment by the path that it was started as.
    folder.mkdir()
    for name, program in toolchain.programs.items():
        script = f'#!/bin/sh\nexec {shlex.quote(str(_inside(program)))} "$@"\n'
        (folder / name).write_bytes(os.fsencode(script))
        (folder / name).chmod(0o500)
    return folder


def _hide_root_files(private: Path) -> Iterator[str | Path]:
    """Without any capability, root's user id still owns the host's devices and /proc."""
    for entry in os.scandir("/proc"):
        if entry.is_file(follow_symlinks=False) and not entry.stat().st_mode & stat.S_IROTH:
            yield from ("--ro-bind", os.devnull, entry.path)
    for name in _DEVICES:
        device = private / name
        try:
            os.mknod(device, stat.S_IFCHR | 0o600, Path("/dev", name).stat().st_rdev)
        except OSError:
            continue
        if not os.statvfs(private).f_flag & os.ST_NODEV:
            yield from ("--dev-bind", device, f"/dev/{name}")
