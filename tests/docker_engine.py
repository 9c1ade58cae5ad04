"""A real Docker engine of the tests' own, with a small image made of the host's programs."""

import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.components import require

NO_ENGINE = "unix:///dev/null/docker.sock"
IMAGE = "cypherfix-tests:latest"  # not the default one, so `auto` takes it only when told to
IMAGE_ENV = {"PATH": "/opt/tools/bin:/usr/bin:/bin", "JAVA_HOME": "/opt/java"}

_PROGRAMS = (
    "sh bash python3 cat chmod cp cut env find grep head id ln ls mkdir mkfifo mv printf rm rmdir "
    "seq setsid sleep stat tar test timeout touch true unshare yes"
)
_NOT_NEEDED = re.compile(r"/(test|config-[^/]*|lib2to3|pydoc_data|ensurepip|distutils)$")

# In namespaces of its own, the engine can pull nothing, meets no other engine's bridge, settings or
# containerd, and takes all its processes and mounts with it when the tests end.
_APART = "setpriv --pdeathsig KILL unshare --net --mount-proc --pid --kill-child"
_START = """
mount -t tmpfs tmpfs /run
[ ! -d /etc/docker ] || mount -t tmpfs tmpfs /etc/docker
dockerd --host "unix://$PWD/socket" --data-root "$PWD/data" --exec-root /run/engine \
    --iptables=false --bridge=none --add-runtime "other=$(command -v runc)" &
wait
"""


class Engine:
    """`address` is for DOCKER_HOST, and `api` is the SDK's client."""

    def __init__(self, address, api):
        self.address = address
        self.api = api

    def admit_others(self):
        """Gives the group whose members may now use the engine."""
        socket = Path(self.address.removeprefix("unix://"))
        socket.parent.chmod(0o711)
        return socket.stat().st_gid

    def containers(self):
        return [one["Id"] for one in self.api.containers(all=True)]


@contextmanager
def serving():
    import docker

    require(shutil.which("dockerd"), "Docker's engine (Debian's docker.io) is not installed")
    require(os.geteuid() == 0, "only root can start a Docker engine")
    with tempfile.TemporaryDirectory(prefix="docker-", dir="/tmp") as name:
        folder, address = Path(name), f"unix://{name}/socket"
        with (folder / "log").open("w") as log:
            command = [*_APART.split(), "sh", "-ec", _START]
            daemon = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            _pack_programs(folder / "root.tar")
            while "API listen on" not in (said := (folder / "log").read_text()):
                require(daemon.poll() is None, f"Docker's engine did not start: {said}")
                time.sleep(0.05)
            with closing(docker.APIClient(address)) as api:
                changes = [f"ENV {name}={value}" for name, value in IMAGE_ENV.items()]
                api.import_image_from_file(str(folder / "root.tar"), IMAGE, changes=changes)
                yield Engine(address, api)
        finally:
            daemon.kill()
            daemon.wait()


def _pack_programs(archive):
    programs = [Path("/usr/bin", name) for name in _PROGRAMS.split()]
    library = Path("/usr/lib", Path("/usr/bin/python3").resolve().name)
    require(library.exists(), "the system has no Python to put into an image")
    needs = subprocess.check_output(["ldd", *programs, *library.glob("lib-dynload/*")], text=True)
    shared = set(re.findall(r"(/\S+) \(0x", needs))
    with tarfile.open(archive, "w", dereference=True) as tar:
        for path in (*programs, *shared):
            tar.add(path)
        tar.add("/usr/bin/sh", "bin/sh")
        tar.add(library, filter=lambda entry: None if _NOT_NEEDED.search(entry.name) else entry)


@pytest.fixture(scope="session")
def docker_daemon():
    with serving() as engine:
        yield engine


@pytest.fixture
def docker_engine(docker_daemon, monkeypatch):
    """The engine, which CypherFix finds during this test."""
    monkeypatch.setenv("DOCKER_HOST", docker_daemon.address)
    return docker_daemon
