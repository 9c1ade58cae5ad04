"""Gives the tasks to the `cypherfix` command as one campaign, and grades what it publishes."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from benchmarks.repair.grading import Grade, grade
from benchmarks.repair.task import Task, write_files

_CYPHERFIX = Path(sys.executable).with_name("cypherfix")
_PERSON = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


class Graded(Struct, frozen=True):
    task: Task
    grade: Grade
    verified: bool
    reason: str
    usage: dict[str, float] | None


class Measured(Struct, frozen=True):
    tasks: list[Graded]
    usage: dict[str, float]


def measure(tasks: Sequence[Task], folder: Path, fix_options: Sequence[str]) -> Measured:
    for task in tasks:
        _add(task, folder)
    remediations = _cypherfix(folder, "triage")["remediations"]
    names = {row["id"]: Path(row["targetRepo"]).name for row in remediations}
    campaign = _cypherfix(folder, "fix", "--all", "--yes", *fix_options)
    fixes = {names[fix["remediationId"]]: fix for fix in campaign["fixes"]}
    return Measured([_graded(task, fixes[task.name], folder) for task in tasks], campaign["usage"])


def _add(task: Task, folder: Path) -> None:
    repository, report = folder / task.name, folder / f"{task.name}.sarif"
    write_files(repository, task.repository)
    for arguments in (["init", "-qb", "main"], ["add", "."], [*_PERSON, "commit", "-qm", "Start"]):
        subprocess.run(["git", "-C", repository, *arguments], check=True)
    report.write_bytes(task.report)
    _cypherfix(folder, "repo", "add", repository, "--report", report, "--venv", sys.prefix)


def _graded(task: Task, fix: dict[str, Any], folder: Path) -> Graded:
    earned = Grade.UNPUBLISHED
    if fix["outcome"] == "branch_created":
        checkout = folder / "graded" / task.name
        clone = ["git", "clone", "-qb", fix["branch"], folder / task.name, checkout]
        subprocess.run(clone, check=True)
        earned = grade(task, checkout)
    return Graded(task, earned, fix["verified"], fix["reason"], fix.get("usage"))


def _cypherfix(folder: Path, *arguments: str | Path) -> Any:
    env = os.environ | {"CYPHERFIX_HOME": str(folder / "state")}
    for name in ("DATABASE_URL", "CYPHERFIX_REPOS_BASE"):  # the user's own state stays as it is
        env.pop(name, None)
    command = [_CYPHERFIX, *arguments, "--json"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    # A fix that failed gives status 1 too, and is a result.
    if not done.stdout or "error" in (answer := json.loads(done.stdout)):
        sys.exit(f"cypherfix {arguments[0]} failed: {done.stderr.strip() or done.stdout}")
    return answer
