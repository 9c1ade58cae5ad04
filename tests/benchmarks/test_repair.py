import re
from collections import Counter

import pytest
from msgspec.structs import replace

from benchmarks.repair import __main__ as command
from benchmarks.repair.grading import grade
from benchmarks.repair.repositories import Repositories
from benchmarks.repair.task import LANGUAGES, Grade, Task, load_tasks

TASKS = load_tasks()
READINGS = TASKS["py-sensor-readings"]


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_has_its_places_its_tests_a_right_fix_and_wrong_ones_of_both_kinds(task):
    assert len(set(task.lines)) == 1 + len(task.finding.also)
    assert task.functional_tests
    assert {fix.deserves for fix in task.fixes} == {Grade.FIXED, Grade.VULNERABLE, Grade.BROKEN}
    assert all(harness.ordinary for harness in task.harnesses)


def test_each_language_has_five_tasks_with_a_harness():
    counts = Counter(task.language for task in TASKS.values() if task.harnesses)
    assert min(counts[language] for language in LANGUAGES.values()) >= 5


def test_there_are_forty_tasks_under_each_runner_and_under_none():
    assert len(TASKS) >= 40
    assert {"jest", "mocha", "vitest"} <= {t.runner for t in TASKS.values() if not t.withheld}
    assert {task.language for task in TASKS.values() if task.withheld} == {*LANGUAGES.values()}


@pytest.mark.usefixtures("bubblewrap")
def test_the_gate_verifies_a_right_fix_and_blocks_the_wrong_ones(capsys):
    assert command.main(["gate", "--task", READINGS.name]) == 0
    assert re.search(r"^all +1 of 1 +0 of 2 +2 ", capsys.readouterr().out, re.MULTILINE)


@pytest.mark.usefixtures("bubblewrap")
def test_a_verified_fix_that_its_task_calls_wrong_fails_the_run(monkeypatch, capsys):
    [right, *_] = READINGS.fixes
    monkeypatch.setattr(Task, "fixes", [replace(right, deserves=Grade.VULNERABLE)])
    assert command.main(["gate", "--task", READINGS.name]) == 1
    assert f"WRONG FIX VERIFIED: {READINGS.name}" in capsys.readouterr().out


@pytest.mark.usefixtures("bubblewrap")
def test_a_sound_task_is_called_sound(capsys):
    assert command.main(["soundness", "--task", READINGS.name]) == 0
    assert "tasks: 1, fixes: 3, faults: 0" in capsys.readouterr().out


@pytest.mark.usefixtures("bubblewrap")
def test_a_wrong_fix_that_passes_every_test_makes_its_task_unsound(monkeypatch, capsys):
    task = replace(READINGS, bypassable={"really right": READINGS.reference}, breaking={})
    monkeypatch.setattr(command, "load_tasks", lambda: {task.name: task})
    assert command.main(["soundness"]) == 1
    assert "really right: is fixed, not vulnerable" in capsys.readouterr().out


@pytest.mark.usefixtures("bubblewrap")
def test_removing_the_feature_and_its_test_is_graded_as_broken(tmp_path):
    gutted = {READINGS.finding.path: "def latest(lines): pass", "tests/test_readings.py": ""}
    repositories = Repositories(tmp_path)
    repositories.create(replace(READINGS, files=READINGS.files | gutted))
    with repositories.open(READINGS) as workspace:
        assert grade(READINGS, workspace, {}).grade is Grade.BROKEN
