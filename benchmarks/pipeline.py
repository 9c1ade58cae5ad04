"""Times the quick commands, and a 5,000-line repository from its scan to its branches.

Run it with `.venv/bin/python benchmarks/pipeline.py`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

CYPHERFIX = str(Path(sys.executable).with_name("cypherfix"))
MODULES, LINES_EACH = 50, 100
BARE_CLUSTER = """
from actors.cluster import local_cluster
with local_cluster(): pass
"""
# The imports of a module, the body of its function, an argument for it, and the result.
WEAKNESSES = [
    ("import yaml", "yaml.load(text, Loader=yaml.Loader)", "[1]", [1]),
    ("", "eval(text)", "[1]", [1]),
    ("import random", "random.choice(text)", "a", "a"),
    (
        "import jinja2",
        "jinja2.Environment().from_string('<p>{{ x }}</p>').render(x=text)",
        "a",
        "<p>a</p>",
    ),
    (
        "import sqlite3",
        "sqlite3.connect(':memory:').execute("
        "f\"SELECT 1 FROM (SELECT 'a' AS x) WHERE x = '{text}'\").fetchone()",
        "a",
        (1,),
    ),
]


def write_repository(folder: Path) -> None:
    """One finding in each module, so that no two fixes share a session: the slowest case."""
    (folder / "app").mkdir(parents=True)
    tests = [
        "import unittest\nfrom importlib import import_module\n\nclass App(unittest.TestCase):"
    ]
    for number in range(MODULES):
        imports, body, argument, result = WEAKNESSES[number % len(WEAKNESSES)]
        source = f"{imports}\n\n\ndef handle(text: str):\n    return {body}\n"
        source += (
            f"\n\ndef example():\n    return handle({argument!r})\n"  # evidence for the recipe
        )
        while (lines := source.count("\n")) < LINES_EACH:
            source += (
                f"\n\ndef step_{lines}(value):\n    total = value + {lines}\n    return total\n"
            )
        (folder / "app" / f"part{number}.py").write_text(source)
        call = f"import_module('app.part{number}').handle({argument!r})"
        tests.append(f"    def test_{number}(self):\n        self.assertEqual({call}, {result!r})")
    (folder / "test_app.py").write_text("\n".join(tests) + "\n")
    person = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-qb", "main"], ["add", "."], [*person, "commit", "-qm", "Start"]):
        subprocess.run(["git", "-C", folder, *arguments], check=True)


def timed(*command: str | Path, cwd: Path | None = None) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=cwd)
    return time.perf_counter() - start, done.stdout


def median(*command: str) -> float:
    return statistics.median(timed(*command)[0] for _ in range(11))


def campaign(folder: Path, *options: str) -> float:
    os.environ["CYPHERFIX_HOME"] = str(folder / "state")
    write_repository(repository := folder / "repository")
    timed(CYPHERFIX, "repo", "add", repository, "--venv", sys.prefix)
    seconds, output = timed(CYPHERFIX, "run", "--repo", repository, "--yes", "--json", *options)
    fixes = json.loads(output)["fixes"]
    outcomes = dict(Counter(fix["outcome"] for fix in fixes))
    verified = sum(fix["verified"] for fix in fixes)
    print(f"run {' '.join(options)}: {seconds:.1f} s, {outcomes}, {verified} verified")
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cluster, _ = timed(sys.executable, "-c", BARE_CLUSTER)
        print(f"starting and stopping Ray alone: {cluster:.1f} s")
        untested = campaign(Path(scratch, "untested"), "--sandbox", "none")
        serial = campaign(Path(scratch, "serial"), "--concurrency", "1")
        parallel = campaign(Path(scratch, "parallel"))
        suite, _ = timed(sys.executable, "-m", "unittest", cwd=Path(scratch, "parallel/repository"))
        print(f"its own tests, once: {suite:.2f} s; a campaign runs them {MODULES + 1} times")
        print(f"parallel is {serial / parallel:.2f}x serial, {parallel / untested:.2f}x untested")

        python = median(sys.executable, "-c", "import sqlalchemy")
        for command in ("--help", "list"):
            seconds = median(CYPHERFIX, command)
            print(f"{command}: {seconds:.2f} s, {seconds / python:.2f}x importing SQLAlchemy")


if __name__ == "__main__":
    main()
