"""Run it with `.venv/bin/python -m benchmarks.repair`; without `--model`, only recipes work."""

import tempfile
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.repair.campaign import Measured, measure
from benchmarks.repair.grading import Grade
from benchmarks.repair.task import load_tasks


def main() -> None:
    tasks = load_tasks()
    parser = ArgumentParser(prog="python -m benchmarks.repair", description=__doc__)
    parser.add_argument("--model", metavar="M")
    parser.add_argument("--budget-usd", metavar="X")
    parser.add_argument("--task", metavar="NAME", action="append", choices=tasks, help="repeatable")
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="a new folder to work in")
    given = parser.parse_args()
    if given.keep and given.keep.exists():
        parser.error(f"--keep {given.keep}: it exists already; name a new folder")
    passed_on = {"--model": given.model, "--budget-usd": given.budget_usd}
    options = [f"{name}={value}" for name, value in passed_on.items() if value]
    chosen = [task for name, task in tasks.items() if name in (given.task or tasks)]
    with tempfile.TemporaryDirectory() as scratch:
        show(measure(chosen, Path(given.keep or scratch).resolve(), options))


def show(measured: Measured) -> None:
    for one in measured.tasks:
        standing = ", verified" if one.verified else ""
        spent = f" ({_spent(one.usage)})" if one.usage else ""
        print(f"{one.task.name:<20} CWE-{one.task.finding.cwe:<5} {one.grade}{standing}{spent}")
        if not one.verified:
            print(f"    {one.reason}")
    print()
    for grade in Grade:
        earned = [one for one in measured.tasks if one.grade is grade]
        verified = f", {sum(one.verified for one in earned)} called verified"
        note = "" if grade is Grade.UNPUBLISHED else verified
        print(f"{grade}: {len(earned)} of {len(measured.tasks)}{note}")
    print(_spent(measured.usage))


def _spent(usage: dict[str, float]) -> str:
    cost = "cost unknown" if usage["costUsd"] is None else f"${usage['costUsd']:.2f}"
    return f"{usage['inputTokens']:,} tokens in, {usage['outputTokens']:,} out, {cost}"


if __name__ == "__main__":
    main()
