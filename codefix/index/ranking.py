"""Ranks files by PageRank over the names that they use of one another, and then definitions."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from heapq import nlargest
from importlib import import_module
from itertools import chain
from operator import itemgetter
from pathlib import PurePosixPath

from msgspec import Struct

from codefix.index.outline import SCOPES, Definition, Outline
from codefix.source.languages import language_of
from cypherfix_core.file_roles import is_test_file

_FAMILIES = {"cpp": "c", "typescript": "javascript", "kotlin": "java", "scala": "java"}
_KIND_WEIGHTS = {"field": 0.1, "variable": 0.3, "prototype": 0.5} | dict.fromkeys(SCOPES, 0.0)
_NO_TARGETS = SCOPES | {"field"}
_MAX_DEFINERS = 8  # a name that more files define says nothing about which one is meant
_MAX_EDGES = 16  # out of one file; the weakest carry little rank, and most of the cost
_UNIMPORTED = 0.1  # the weight of a use in a file that never names the defining module
_DAMPING = 0.7
# Where PageRank's random reader starts again. Callers matter to a fix, and following references
# alone would never reach them.
_IN_FOCUS, _IN_CALLERS, _ANYWHERE = 0.75, 0.15, 0.1

Place = tuple[str, int]  # a path, and a position among its definitions


class Ranking(Struct, frozen=True):
    files: dict[str, float]
    definitions: Iterator[Place]  # the best first, some more than once


class _Target(Struct, frozen=True, gc=False, eq=False):
    """A definition that a name may refer to."""

    path: str
    module: str
    position: int
    weight: float


def import_libraries() -> None:
    """Imports networkx and SciPy, which is slow enough to do while files are parsed."""
    import_module("networkx")
    import_module("scipy.sparse")


def rank(outlines: Mapping[str, Outline], focus: Collection[str]) -> Ranking:
    import networkx

    # Code does not refer to tests, whose many stand-ins would share out a real class's rank.
    tests = set(filter(is_test_file, outlines))
    unreferred = tests if tests.isdisjoint(focus) else set()
    links = {
        path: each for family in _families(outlines) for path, each in _links(family, unreferred)
    }
    edges = {path: _edges(*each) for path, each in links.items()}
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(outlines)
    graph.add_weighted_edges_from(
        (path, target, weight)
        for path, targets in edges.items()
        for target, weight in nlargest(_MAX_EDGES, targets.items(), key=itemgetter(1))
    )
    starts = _personalization(edges, focus, tests)
    files = networkx.pagerank(graph, _DAMPING, starts, max_iter=200, tol=1e-9)

    # A definition earns the rank that flows in by its name, and in the focus a share of its own.
    inflow: dict[_Target, float] = defaultdict(float)
    for path, (targets, weights) in links.items():
        outflow = files[path] / (sum(weights) or 1)
        for target, weight in zip(targets, weights, strict=True):
            inflow[target] += outflow * weight
    scores = defaultdict(float, {(t.path, t.position): flow for t, flow in inflow.items()})
    for path in sorted(focus):
        own = outlines[path].definitions
        for position, definition in enumerate(own):
            scores[path, position] += starts[path] * _prominence(definition) ** 0.5 / len(own)
    unused = (
        (path, position)
        for path in sorted(files, key=lambda path: (-files[path], path))
        for position in range(len(outlines[path].definitions))
    )
    return Ranking(files, chain(sorted(scores, key=scores.__getitem__, reverse=True), unused))


def _families(outlines: Mapping[str, Outline]) -> Iterator[dict[str, Outline]]:
    """The files in groups whose languages can call one another."""
    families: dict[str, dict[str, Outline]] = defaultdict(dict)
    for path, outline in outlines.items():
        language = language_of(path) or ""
        families[_FAMILIES.get(language, language)][path] = outline
    return iter(families.values())


def _links(
    outlines: Mapping[str, Outline], unreferred: Collection[str]
) -> Iterator[tuple[str, tuple[list[_Target], list[float]]]]:
    """For each file, the definitions elsewhere that it may refer to, and how strongly."""
    by_name = _targets_by_name(outlines, unreferred)
    for path, outline in outlines.items():
        uses, targets, weights = outline.uses, [], []
        own = {definition.name for definition in outline.definitions}
        for name in filter(by_name.__contains__, uses):
            if name not in own:
                strength = math.sqrt(uses[name])
                for target in by_name[name]:
                    targets.append(target)
                    trust = 1.0 if target.module in uses else _UNIMPORTED
                    weights.append(strength * trust * target.weight)
        yield path, (targets, weights)


def _targets_by_name(
    outlines: Mapping[str, Outline], unreferred: Collection[str]
) -> dict[str, list[_Target]]:
    """The more files use a name, and the more define it, the less one use of it counts."""
    users = Counter(chain.from_iterable(outline.uses for outline in outlines.values()))
    definers: dict[str, dict[str, int]] = defaultdict(dict)
    modules = {path: _module(path) for path in outlines if path not in unreferred}
    for path in modules:
        for position, definition in enumerate(outlines[path].definitions):
            if definition.name in users and definition.kind not in _NO_TARGETS:
                definers[definition.name].setdefault(path, position)
    by_name: dict[str, list[_Target]] = defaultdict(list)
    for name, positions in definers.items():
        if len(positions) <= _MAX_DEFINERS:
            share = 1 / (math.sqrt(users[name]) * len(positions))
            for path, position in positions.items():
                weight = share * _prominence(outlines[path].definitions[position])
                by_name[name].append(_Target(path, modules[path], position, weight))
    return by_name


def _module(path: str) -> str:
    """The word by which other files import this one."""
    file = PurePosixPath(path)
    is_folder = file.stem in ("__init__", "index", "mod") or file.suffix == ".go"
    return file.parent.name if is_folder else file.stem


def _prominence(definition: Definition) -> float:
    """How likely it is that this definition is meant, where its name turns up."""
    name, weight = definition.name, _KIND_WEIGHTS.get(definition.kind, 1.0)
    if name[0] in "_#" or len(name) < 3:
        return weight * 0.1
    if name.isalpha() and name.islower():  # as likely a local variable, or a library's method
        return weight * (0.3 if definition.parent is None else 0.1)
    return weight


def _edges(targets: list[_Target], weights: list[float]) -> dict[str, float]:
    edges: dict[str, float] = defaultdict(float)
    for target, weight in zip(targets, weights, strict=True):
        edges[target.path] += weight
    return edges


def _personalization(
    edges: Mapping[str, Mapping[str, float]], focus: Collection[str], tests: Collection[str]
) -> dict[str, float]:
    anywhere = {path: 0.1 if path in tests else 1.0 for path in edges}
    callers = {
        path: anywhere[path] * sum(weight for to, weight in targets.items() if to in focus)
        for path, targets in edges.items()
        if path not in focus
    }
    starts = dict.fromkeys(edges, 0.0)
    for share, weights in (
        (_IN_FOCUS, dict.fromkeys(focus, 1.0)),
        (_IN_CALLERS, callers),
        (_ANYWHERE, anywhere),
    ):
        if total := sum(weights.values()):
            for path, weight in weights.items():
                starts[path] += share * weight / total
    return starts
