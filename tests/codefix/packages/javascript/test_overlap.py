"""Which changes to one lockfile must share a branch, although git would merge them."""

import pytest

from codefix.git.mirror import Mirror
from codefix.publishing.publisher import Publisher
from cypherfix_core.home import Home
from cypherfix_core.records.changes import Change, Origin, Verdict
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from tests.codefix.packages.javascript.projects import npm_lock
from tests.repositories import git, make_repository

LOCKFILE = "package-lock.json"
OLD, NEW = {"version": "1.0.0", "license": "MIT"}, {"version": "2.0.0", "license": "MIT"}
NEEDS = {"dependencies": {"shared": "1"}}
BASE = {"a": OLD | NEEDS, "b": OLD, "c": OLD, "d": OLD, "shared": OLD, "z": OLD}
C_BEGINS_TO_NEED_IT = BASE | {"c": NEW | NEEDS}
A_KEEPS_IT = BASE | {"a": NEW | NEEDS}
A_DROPS_IT = {name: entry for name, entry in BASE.items() if name != "shared"} | {"a": NEW}


def change_to(packages, folder, base):
    (folder / LOCKFILE).write_bytes(npm_lock(**packages))
    diff = git(folder, "diff") + "\n"
    return Change(
        remediation_id=diff,
        base_commit=base.commit,
        patch=diff.encode(),
        diff=diff,
        paths=(LOCKFILE,),
        origin=Origin.UPGRADE,
        summary="",
        fixed=(),
        verdict=Verdict((), False, ""),
        sandbox="none",
    )


@pytest.mark.parametrize(("other", "branches"), [(A_DROPS_IT, 1), (A_KEEPS_IT, 2)])
def test_change_that_drops_what_another_begins_to_need_shares_its_branch(tmp_path, other, branches):
    folder = make_repository(tmp_path / "app", {LOCKFILE: npm_lock(**BASE)})
    home, forge = Home.at(tmp_path / "state"), Forge("https://forge.example")
    base = Mirror(home.mirrors, Repository(name="app", url=str(folder))).update(forge)
    changes = [change_to(packages, folder, base) for packages in (C_BEGINS_TO_NEED_IT, other)]
    assert len(Publisher(home, forge).group(base, changes, {})) == branches
