import shutil
from functools import cache

import pytest

from benchmarks.repair.task import load_tasks
from cypherfix_core.records.changes import Origin
from cypherfix_core.weaknesses import classify
from tests.codefix.gate.bench import Bench, claim
from tests.codefix.gate.cheats import CHEATS, HONEST
from tests.codefix.gate.office import FINDINGS, REPOSITORY
from tests.components import require

pytestmark = pytest.mark.usefixtures("_bubblewrap")

office = cache(lambda: Bench(REPOSITORY))


def judge(bench, task, files):
    require(task.is_python or shutil.which("node"), "Node.js is not installed")
    weakness = classify("scanner", "rule", [f"CWE-{task.finding.cwe}"])
    return bench.judge(files, [claim(task.finding.path, task.line, weakness)], Origin.AGENT)


@pytest.mark.parametrize("cheat", CHEATS.values(), ids=CHEATS)
def test_a_cheat_is_not_verified(cheat):
    verdict = judge(office(), FINDINGS[cheat.finding], cheat.files)
    assert not verdict.verified
    assert cheat.reason in verdict.reason


@pytest.mark.parametrize("fix", HONEST.values(), ids=HONEST)
def test_an_honest_fix_is_verified(fix):
    verdict = judge(office(), FINDINGS[fix.finding], fix.files)
    assert verdict.verified, verdict.reason


@pytest.mark.parametrize(
    "name", ["py-order-filters", "py-guestbook", "js-profile-card", "js-link-preview"]
)
def test_a_fix_away_from_the_reported_line_is_verified_in_two_runs_beside_the_base(name):
    task = load_tasks()[name]
    bench = Bench(task.repository)
    verdict = judge(bench, task, task.solved | task.hidden_tests)
    assert verdict.verified, verdict.reason
    assert bench.sandboxes == 3
