"""Times the code index on a git repository, against parsing every file on every call.

Run it with `.venv/bin/python benchmarks/code_index.py REPOSITORY`. The published figures are for
SQLAlchemy's source release:

    pip download --no-deps --no-binary :all: SQLAlchemy==2.0.30
    tar xf SQLAlchemy-2.0.30.tar.gz && cd SQLAlchemy-2.0.30
    git init && git add --force .
"""

import resource
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

from codefix.git.checkout import Checkout
from codefix.index.index import Index
from codefix.index.outline import Outline
from codefix.index.parsing import parse_file
from codefix.index.questions import FindDefinition, FindReferences, Overlay, Question, RepoMap
from codefix.index.sources import is_searched
from codefix.source.languages import language_of

NAMES, FIRST_NAMES, FILES = 20, 5, 5

Timing = tuple[float, float]  # wall and CPU seconds
Rows = dict[str, list[Timing]]


def cpu_seconds() -> float:
    """With those of ripgrep and the parsing processes."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work: Callable[[], object]) -> Timing:
    wall, cpu = time.perf_counter(), cpu_seconds()
    work()
    return time.perf_counter() - wall, cpu_seconds() - cpu


def ask(index: Index, questions: Iterable[Question], overlay: Overlay) -> list[Timing]:
    return [timed(lambda each=each: index.answer(each, overlay)) for each in questions]


def baseline(root: Path) -> tuple[Timing, list[str], list[str]]:
    """Also picks what to ask about: the most used classes and functions, and the largest files."""
    paths = [p for p in sorted(Checkout(root).paths) if language_of(p) and is_searched(p, ".")]
    parsed = {}
    timing = timed(lambda: parsed.update((path, parse_file(root, path)) for path in paths))
    outlines = {path: each for path, each in parsed.items() if isinstance(each, Outline)}
    defined = {
        definition.name
        for outline in outlines.values()
        for definition in outline.definitions
        if definition.kind in ("class", "struct", "function", "method")
    }
    users = Counter(name for each in outlines.values() for name in each.uses if name in defined)
    largest = sorted(outlines, key=lambda path: -len(outlines[path].words))
    return timing, [name for name, _ in users.most_common(NAMES)], largest[:FILES]


def first_lookup(root: Path, question: Question, others: list[Question]) -> Rows:
    made = []
    first = timed(lambda: (made.append(Index(Checkout(root))), made[0].answer(question, {})))
    return {
        f"first {type(question).__name__}": [first],
        "the same look-up again": ask(made[0], [question], {}),
        "another name, at once": ask(made[0], others[:1], {}),
        "parsing the rest": [timed(made[0].parse_ahead)],
        "another name, after that": ask(made[0], others[1:], {}),
    }


def maps_and_later_lookups(root: Path, names: list[str], files: list[str]) -> tuple[Rows, float]:
    before = psutil.Process().memory_info().rss
    index = Index(Checkout(root))
    lookups = [kind(name) for name in names for kind in (FindDefinition, FindReferences)]
    maps = [RepoMap(focus_paths=(path,)) for path in files]
    rows = {"first map, with imports": ask(index, [RepoMap()], {})}
    rows["later map, another focus"] = ask(index, maps, {})
    rows["later look-up"] = ask(index, lookups, {})
    overlay = {path: b"\n" + (root / path).read_bytes() for path in files[1:]} | {files[0]: None}
    rows["look-up that parses the overlay"] = ask(index, lookups[:1], overlay)
    rows["later look-up, with overlay"] = ask(index, lookups, overlay)
    rows["later map, with overlay"] = ask(index, maps, overlay)
    return rows, (psutil.Process().memory_info().rss - before) / 2**20


def main(root: Path) -> None:
    rows: Rows = {}
    # One process for each step, so that nothing is imported or parsed ahead of time.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        everything, names, files = fresh.submit(baseline, root).result()
        for name in names[:FIRST_NAMES]:
            for kind in (FindDefinition, FindReferences):
                others = [kind(other) for other in names[-3:]]
                first = fresh.submit(first_lookup, root, kind(name), others).result()
                for label, timings in first.items():
                    rows.setdefault(label, []).extend(timings)
        later, megabytes = fresh.submit(maps_and_later_lookups, root, names, files).result()
    print(f"Names: {' '.join(names)}\nOverlay: {len(files)} files, the largest\n")
    print(f"{'ms':34}{'median':>8}{'worst':>8}{'CPU':>8}{'speed-up':>10}")
    for label, timings in {"parse everything": [everything], **rows, **later}.items():
        walls, cpus = zip(*timings, strict=True)
        wall, cpu = statistics.median(walls), statistics.median(cpus)
        figures = "".join(f"{1000 * seconds:8.0f}" for seconds in (wall, max(walls), cpu))
        print(f"{label:34}{figures}{everything[0] / wall:9.1f}x")
    print(f"\nThe whole index, with networkx and SciPy: {megabytes:.0f} MiB")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
