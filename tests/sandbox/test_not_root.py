"""The contract once more, for an ordinary user, when the tests themselves run as root."""

import encodings.idna  # noqa: F401  The child may be unable to read Python's own files.
import multiprocessing
import os
import pwd
import tempfile
from pathlib import Path

import pytest

from sandbox.folders import remove_tree
from tests.components import require
from tests.sandbox import test_contract, test_contract_limits
from tests.sandbox.bench import Bench, require_bubblewrap

CONTRACT = {
    name: test
    for part in (test_contract, test_contract_limits)
    for name, test in vars(part).items()
    if name.startswith("test_")
}


def as_nobody(name, folder):
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    os.setgroups([])
    os.setgid(nobody.pw_gid)
    os.setuid(nobody.pw_uid)
    os.environ["PATH"] += ":/usr/bin"
    CONTRACT[name](Bench(folder))


@pytest.mark.skipif(os.geteuid() != 0, reason="the contract already ran as an ordinary user")
@pytest.mark.parametrize("name", CONTRACT)
def test_contract_holds_for_an_ordinary_user(name):
    require_bubblewrap()
    require(Path("/usr/bin/python3").exists(), "no Python that every user can run")
    folder = Path(tempfile.mkdtemp())
    child = multiprocessing.get_context("fork").Process(target=as_nobody, args=[name, folder])
    child.start()
    child.join()
    remove_tree(folder)
    assert child.exitcode == 0
