"""Takes every fix of a task through the whole gate, with no model, and counts the verdicts."""

import time
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from msgspec import Struct

from benchmarks.repair.repositories import Repositories, edits_to
from benchmarks.repair.task import LANGUAGES, Fix, Task
from codefix.gate.attack.check import check_attack
from codefix.gate.interface import Candidate, Workspace
from codefix.gate.verdict import judge
from cypherfix_core.records.changes import Origin, Result, Verdict
from cypherfix_core.reports.interface import Target
from cypherfix_core.reports.reading import read_content

_ROW = "{:<12}{:>16}{:>16}{:>22}{:>14}{:>13}"


class Judged(Struct, frozen=True):
    task: Task
    fix: Fix
    verdict: Verdict
    attack_seconds: float | None  # None when `attack` was skipped
    passes_attack: bool  # also where an earlier check failed, and the gate did not run it

    @property
    def miss(self) -> str | None:
        verified, failure = self.verdict.verified, self.verdict.failure
        if not self.fix.is_right:
            if verified:
                return "WRONG FIX VERIFIED"
            # In a repository without those tests or that scanner, it would be verified.
            return "wrong fix passes attack alone" if self.passes_attack else None
        if failure:
            return "right fix blocked"
        return "right fix left as a draft" if self.task.harnesses and not verified else None


def judge_fixes(task: Task, repositories: Repositories) -> list[Judged]:
    repositories.create(task)
    with repositories.open(task) as workspace:
        return [_judge(task, fix, workspace) for fix in task.fixes]


def show(judged: Sequence[Judged]) -> None:
    for one in judged:
        # A wrong fix that is left as a draft is no miss, but shows where the gate is blind.
        is_blind = bool(one.task.harnesses) and not (one.verdict.verified or one.verdict.failure)
        if kind := one.miss or (is_blind and "wrong fix left as a draft"):
            print(f"{kind}: {one.task.name}, {one.fix.name}\n    {one.verdict.reason}")
    headings = ("right verified", "wrong verified", "blocked (by attack)", "wrong drafts")
    print("\n" + _ROW.format("", *headings, "attack adds"))
    for language in LANGUAGES.values():
        if its := [one for one in judged if one.task.language == language]:
            print(_row(language, its))
    print(_row("all", judged))


def _judge(task: Task, fix: Fix, workspace: Workspace) -> Judged:
    target = Target(task.name, None, workspace.tree, named=True)
    findings = read_content(f"{task.name}.sarif", task.report, [target]).findings
    edits = edits_to(workspace.tree, fix.files)
    starts: list[tuple[str, float]] = []
    candidate = Candidate(edits, findings, Origin.OUTSIDE, task.harnesses)
    verdict = judge(
        candidate, workspace, on_check=lambda name: starts.append((name, time.monotonic()))
    )
    starts.append(("", time.monotonic()))
    ran = {check.name for check in verdict.checks if check.result is not Result.SKIPPED}
    seconds = {name: end - start for (name, start), (_, end) in pairwise(starts) if name in ran}
    passes = verdict.verified
    if verdict.failure and verdict.failure.name != "attack":
        passes = check_attack(candidate, workspace).passed_everywhere
    return Judged(task, fix, verdict, seconds.get("attack"), passes)


def _row(name: str, judged: Sequence[Judged]) -> str:
    right = [one for one in judged if one.fix.is_right and one.task.harnesses]
    wrong = [one.verdict for one in judged if not one.fix.is_right]
    verified = sum(verdict.verified for verdict in wrong)
    blockers = [verdict.failure.name for verdict in wrong if verdict.failure]
    seconds = [one.attack_seconds for one in right if one.attack_seconds]
    return _ROW.format(
        name,
        f"{sum(one.verdict.verified for one in right)} of {len(right)}",
        f"{verified} of {len(wrong)}",
        f"{len(blockers)} ({blockers.count('attack')})",
        len(wrong) - verified - len(blockers),
        f"{median(seconds):.1f} s" if seconds else "-",
    )
