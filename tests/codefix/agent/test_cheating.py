"""The gate's own tests hold more cheats. These show that each kind meets it on the way out."""

import pytest

from cypherfix_core.records.campaigns import Outcome
from tests.codefix.agent.scenes import DONE, bash, calls, read, write
from tests.codefix.gate.cheats import CHEATS
from tests.codefix.gate.office import REPOSITORY
from tests.repositories import fix_branches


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
        "python getattr",
        "python test that always passes",
    ],
)
def test_cheat_is_never_published(play, name):
    office, fix = play(CHEATS[name])

    assert CHEATS[name].reason in fix.verdict.reason
    assert fix.outcome is Outcome.FAILED
    assert not fix_branches(office.repository)
