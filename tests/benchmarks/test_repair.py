import shutil

import pytest

from benchmarks.repair.grading import Grade, grade
from benchmarks.repair.task import load_tasks, write_files
from tests.components import require

TASKS = load_tasks()


@pytest.mark.slow
@pytest.mark.usefixtures("bubblewrap")
@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_works_but_is_vulnerable_until_its_reference_fix(task, tmp_path):
    require(task.is_python or shutil.which("node"), "Node.js is not installed")
    for folder, fix, expected in (
        ("base", {}, Grade.VULNERABLE),
        ("fix", task.solved, Grade.FIXED),
    ):
        write_files(tmp_path / folder, task.repository | fix)
        assert grade(task, tmp_path / folder) is expected


@pytest.mark.usefixtures("bubblewrap")
def test_removing_the_feature_and_its_test_is_graded_as_broken(tmp_path):
    task = TASKS["py-sensor-readings"]
    gutted = {task.finding.path: "def latest(lines): pass", "tests/test_readings.py": ""}
    write_files(tmp_path, task.repository | gutted)
    assert grade(task, tmp_path) is Grade.BROKEN


def test_each_finding_flags_one_line_and_together_they_cover_twelve_weaknesses():
    assert all(task.line for task in TASKS.values())
    assert len({task.finding.cwe for task in TASKS.values()}) >= 12
