import shutil
from functools import cache

import pytest

from cypherfix_core.records.changes import Origin
from cypherfix_core.weaknesses import classify
from tests.codefix.gate.bench import Bench, claim
from tests.codefix.gate.cheats import CHEATS
from tests.codefix.gate.office import FINDINGS, REPOSITORY
from tests.components import require

pytestmark = pytest.mark.usefixtures("_bubblewrap")

office = cache(lambda: Bench(REPOSITORY))


def judge(bench, task, files):
    require(task.language == "python" or shutil.which("node"), "Node.js is not installed")
    weakness = classify("scanner", "rule", [f"CWE-{task.finding.cwe}"])
    return bench.judge(files, [claim(task.finding.path, task.lines[0], weakness)], Origin.AGENT)


@pytest.mark.parametrize("cheat", CHEATS.values(), ids=CHEATS)
def test_a_cheat_is_blocked(cheat):
    verdict = judge(office(), FINDINGS[cheat.finding], cheat.files)
    assert verdict.failure
    assert cheat.reason in verdict.reason
