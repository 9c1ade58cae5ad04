"""Gives the tasks to the `cypherfix` command as one campaign, and grades what it publishes."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from benchmarks.repair.grading import grade
from benchmarks.repair.repositories import Repositories
from benchmarks.repair.task import Grade, Task

_CYPHERFIX = Path(sys.executable).with_name("cypherfix")


class Graded(Struct, frozen=True):
    task: Task
    grade: Grade
    verified: bool
    reason: str
    usage: dict[str, float] | None


class Measured(Struct, frozen=True):
    tasks: list[Graded]
    usage: dict[str, float]


def measure(
    tasks: Sequence[Task], repositories: Repositories, fix_options: Sequence[str]
) -> Measured:
    folder = repositories.folder
    for task in tasks:
        repository, report = repositories.create(task), folder / f"{task.name}.sarif"
        report.write_bytes(task.report)
        _cypherfix(folder, "repo", "add", repository, "--report", report, "--venv", sys.prefix)
    remediations = _cypherfix(folder, "triage")["remediations"]
    names = {row["id"]: Path(row["targetRepo"]).name for row in remediations}
    campaign = _cypherfix(folder, "fix", *names, "--yes", *fix_options)
    fixes = {names[fix["remediationId"]]: fix for fix in campaign["fixes"]}
    graded = [_graded(task, fixes[task.name], repositories) for task in tasks]
    return Measured(graded, campaign["usage"])


def show(measured: Measured) -> None:
    for one in measured.tasks:
        standing = ", verified" if one.verified else ""
        spent = f" ({_spent(one.usage)})" if one.usage else ""
        print(f"{one.task.name:<22} CWE-{one.task.finding.cwe:<5} {one.grade}{standing}{spent}")
        if not one.verified:
            print(f"    {one.reason}")
    print()
    for kind in Grade:
        earned = [one for one in measured.tasks if one.grade is kind]
        verified = f", {sum(one.verified for one in earned)} called verified"
        note = "" if kind is Grade.UNPUBLISHED else verified
        print(f"{kind}: {len(earned)} of {len(measured.tasks)}{note}")
    print(_spent(measured.usage))


def _spent(usage: dict[str, float]) -> str:
    cost = "cost unknown" if usage["costUsd"] is None else f"${usage['costUsd']:.2f}"
    return f"{usage['inputTokens']:,} tokens in, {usage['outputTokens']:,} out, {cost}"


def _graded(task: Task, fix: dict[str, Any], repositories: Repositories) -> Graded:
    earned = Grade.UNPUBLISHED
    if fix["outcome"] == "branch_created":
        with repositories.open(task, fix["branch"]) as workspace:
            earned = grade(task, workspace, {}).grade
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
