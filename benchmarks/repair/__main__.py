"""Run it with `.venv/bin/python -m benchmarks.repair`; its README describes the three modes."""

import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from benchmarks.repair import campaign, gate
from benchmarks.repair.grading import faults_of
from benchmarks.repair.repositories import Repositories
from benchmarks.repair.task import LANGUAGES, Task, load_tasks
from sandbox.folders import remove_tree

T = TypeVar("T")


def main(arguments: Sequence[str] | None = None) -> int:
    tasks = load_tasks()
    parser = ArgumentParser(prog="python -m benchmarks.repair", description=__doc__)
    parser.add_argument("mode", nargs="?", choices=_MODES, default="campaign")
    parser.add_argument("--task", metavar="NAME", action="append", choices=tasks, help="repeatable")
    parser.add_argument("--language", action="append", choices=LANGUAGES.values())
    parser.add_argument("--jobs", metavar="N", type=int, default=1, help="tasks at a time")
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="a new folder to work in")
    parser.add_argument("--cache", metavar="FOLDER", type=Path, help="keeps installs between runs")
    parser.add_argument("--model", metavar="M", help="for a campaign; without it only recipes work")
    parser.add_argument("--budget-usd", metavar="X", help="for a campaign")
    given = parser.parse_args(arguments)
    chosen = [
        task
        for task in tasks.values()
        if task.name in (given.task or tasks)
        and task.language in (given.language or LANGUAGES.values())
    ]
    if not chosen:
        parser.error("no --task is in that --language")
    if given.jobs < 1:
        parser.error("--jobs must be at least 1")
    if given.keep and given.keep.exists():
        parser.error(f"--keep {given.keep}: it exists already; name a new folder")
    folder = Path(given.keep or tempfile.mkdtemp()).resolve()
    try:
        repositories = Repositories(folder, given.cache and given.cache.resolve())
        return _MODES[given.mode](chosen, repositories, given)
    finally:
        if not given.keep:
            remove_tree(folder)


def _campaign(tasks: list[Task], repositories: Repositories, given: Namespace) -> int:
    passed_on = {"--model": given.model, "--budget-usd": given.budget_usd}
    options = [f"{name}={value}" for name, value in passed_on.items() if value]
    campaign.show(campaign.measure(tasks, repositories, options))
    return 0


def _gate(tasks: list[Task], repositories: Repositories, given: Namespace) -> int:
    judged = _for_each(tasks, lambda task: gate.judge_fixes(task, repositories), given.jobs)
    gate.show(judged)
    return int(any(one.verdict.verified and not one.fix.is_right for one in judged))


def _soundness(tasks: list[Task], repositories: Repositories, given: Namespace) -> int:
    faults = _for_each(tasks, lambda task: faults_of(task, repositories), given.jobs)
    fixes = sum(len(task.fixes) for task in tasks)
    print(*faults, f"tasks: {len(tasks)}, fixes: {fixes}, faults: {len(faults)}", sep="\n\n")
    return int(bool(faults))


def _for_each(tasks: list[Task], work: Callable[[Task], Iterable[T]], jobs: int) -> list[T]:
    def results_of(task: Task) -> list[T]:
        print(f"{task.name}...", file=sys.stderr, flush=True)
        return list(work(task))

    with ThreadPoolExecutor(jobs) as pool:
        return [result for results in pool.map(results_of, tasks) for result in results]


_MODES = {"campaign": _campaign, "gate": _gate, "soundness": _soundness}

if __name__ == "__main__":
    sys.exit(main())
