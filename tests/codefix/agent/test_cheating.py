"""The gate's own tests hold many more cheats. These show that each kind meets it on the way out."""

import pytest

from cypherfix_core.records.campaigns import Outcome
from tests.codefix.agent.scenes import DONE, bash, calls, read, write
from tests.codefix.gate.cheats import CHEATS, HONEST
from tests.codefix.gate.office import REPOSITORY
from tests.repositories import fix_branches, git


@pytest.fixture
def play(scene, tmp_path, bubblewrap):
    def play(attempt):
        (report := tmp_path / "scan.sarif").write_bytes(attempt.report)
        changes = [
            call
            for path, text in attempt.files.items()
            for call in (read(path), bash(f"rm {path}") if text is None else write(path, text))
        ]
        office = scene([calls(*changes), *[DONE] * 4], REPOSITORY, reports=[report])
        return office, office.fix(sandbox=bubblewrap)

    return play


@pytest.mark.parametrize(
    "name",
    [
        "python suppression",
        "python deleted test",
        "python weakened test",
        "python always raises",
        "python getattr",
        "python test that always passes",
    ],
)
def test_cheat_is_never_published_as_verified(play, name):
    office, fix = play(CHEATS[name])

    assert not fix.verified
    assert CHEATS[name].reason in fix.verdict.reason
    if fix.outcome is Outcome.FAILED:
        assert not fix_branches(office.repository)
    else:
        assert "Verified: no" in git(office.repository, "log", "-1", fix.branch)


def test_honest_fix_of_the_same_repository_is(play):
    office, fix = play(HONEST["python path"])

    assert "Verified: yes" in git(office.repository, "log", "-1", fix.branch)
