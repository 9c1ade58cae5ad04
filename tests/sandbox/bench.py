"""A checkout and a back end to try it in."""

import shutil
import time

import pytest

from sandbox.bubblewrap.backend import Bubblewrap
from sandbox.bubblewrap.cgroups import usable_parents
from sandbox.docker.backend import Docker
from sandbox.docker.engine import find_image
from sandbox.interface import NO_SETUP, Limits
from sandbox.toolchain import find_toolchain
from tests.components import require
from tests.docker_engine import IMAGE


class WatchedBubblewrap(Bubblewrap):
    wants_cgroups = False


# A back end joins the contract with one line here.
BACK_ENDS = {
    "bubblewrap-cgroups": Bubblewrap,
    "bubblewrap-watchdog": WatchedBubblewrap,
    "docker": Docker,
}


def require_bubblewrap():
    require(shutil.which("bwrap"), "bubblewrap is not installed")


def need_cgroups():
    """A skip even in CI: an ordinary user under systemd is given none."""
    if usable_parents() is None:
        pytest.skip("no cgroup may be made here")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Bench:
    def __init__(self, folder, back_end=Bubblewrap, toolchain=None):
        self.folder = folder
        self.checkout = folder / "checkout"
        self.back_end = back_end
        self.toolchain = toolchain or find_toolchain()
        self.write({".git/config": "[core]\n"})

    def write(self, files):
        for name, text in files.items():
            (self.checkout / name).parent.mkdir(parents=True, exist_ok=True)
            (self.checkout / name).write_text(text)

    def open(self, setup=NO_SETUP, **limits):
        limits = Limits(**{"seconds": 120, **limits})
        return self.back_end(self.checkout, self.toolchain, limits, setup)

    def run(self, command, **limits):
        with self.open(**limits) as sandbox:
            return sandbox.run(command)

    def sh(self, script, **limits):
        return self.run(["sh", "-c", script], **limits)

    def python(self, script, **limits):
        return self.run(["python3", "-S", "-c", script], **limits)

    def sees(self, *paths):
        """Those of the host's paths that a command finds, as a folder or a file with content."""
        script = 'for path; do if [ -s "$path" ] || [ -d "$path" ]; then echo "$path"; fi; done'
        ran = self.run(["sh", "-c", script, "sh", *map(str, paths)])
        assert ran.status == 0, ran.output
        return [path for path in paths if str(path) in ran.output.splitlines()]


@pytest.fixture(name="bench", params=BACK_ENDS)
def in_every_back_end(request, tmp_path, toolchain):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
        return Bench(tmp_path, BACK_ENDS["docker"], find_image(IMAGE))
    require_bubblewrap()
    if "cgroups" in request.param:
        need_cgroups()
    return Bench(tmp_path, BACK_ENDS[request.param], toolchain)
