"""Ranks files by PageRank over the names that they use of one another, and then definitions."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from heapq import nlargest
from itertools import chain
from operator import itemgetter

from msgspec import Struct

from codefix.gate.sources import is_test_file
from codefix.index.outline import SCOPES, Definition, Outline
from codefix.languages import language_of

_FAMILIES = {"cpp": "c", "typescript": "javascript", "kotlin": "java", "scala": "java"}
_MAX_DEFINERS = 5  # a name that more files define says nothing about which one is meant
_MAX_EDGES = 30  # out of one file; the weakest carry little rank, and most of the cost
_FOCUS = 0.9  # how often the random reader starts again in the focus
_BACKWARD = 0.15  # how often they go from the focus to a file that uses it

_Definers = dict[str, list[tuple[str, float]]]  # for each name, its files and their weights


class Ranking(Struct, frozen=True):
    files: dict[str, float]
    definitions: list[tuple[str, int]]  # a path and a position in its outline, the best first


def rank(outlines: Mapping[str, Outline], focus: Collection[str]) -> Ranking:
    import networkx

    families: dict[str | None, dict[str, Outline]] = defaultdict(dict)
    for path, outline in outlines.items():
        language = language_of(path)
        families[_FAMILIES.get(language or "", language)][path] = outline
    webs = [_Web(family) for family in families.values()]
    edges = {path: targets for web in webs for path, targets in web.edges.items()}
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(outlines)
    graph.add_weighted_edges_from(
        (path, target, weight)
        for path, targets in edges.items()
        for target, weight in nlargest(_MAX_EDGES, targets.items(), key=itemgetter(1))
    )
    starts = _starts(edges, focus)
    files = networkx.pagerank(graph, personalization=starts, tol=1e-9, max_iter=500)
    scored = [entry for web in webs for entry in web.scores(files, starts)]
    return Ranking(files, [(path, position) for _, path, position in sorted(scored)])


def _starts(edges: Mapping[str, Mapping[str, float]], focus: Collection[str]) -> dict[str, float]:
    """Callers matter to a fix, and following references alone would never reach them."""
    callers = {
        path: sum(weight for target, weight in targets.items() if target in focus)
        for path, targets in edges.items()
        if path not in focus
    }
    anywhere = {path: 0.1 if is_test_file(path) else 1.0 for path in edges}
    starts = dict.fromkeys(edges, 0.0)
    for share, weights in (
        (_FOCUS - _BACKWARD, dict.fromkeys(focus, 1.0)),
        (_BACKWARD, callers),
        (1 - _FOCUS, anywhere),
    ):
        if total := sum(weights.values()):
            for path, weight in weights.items():
                starts[path] += share * weight / total
    return starts


class _Web:
    """The references among files whose languages can call one another."""

    def __init__(self, outlines: Mapping[str, Outline]) -> None:
        self._outlines = outlines
        self._definers = _definers(outlines)
        self._uses: dict[str, list[tuple[str, float]]] = {}
        self.edges: dict[str, dict[str, float]] = {}
        for path, outline in outlines.items():
            own = {definition.name for definition in outline.definitions}
            self._uses[path] = [
                (name, math.sqrt(count))
                for name, count in outline.uses.items()
                if name in self._definers and name not in own
            ]
            targets = self.edges[path] = defaultdict(float)
            for name, strength in self._uses[path]:
                for target, weight in self._definers[name]:
                    targets[target] += strength * weight

    def scores(
        self, files: Mapping[str, float], starts: Mapping[str, float]
    ) -> list[tuple[float, str, int]]:
        """A definition gets the rank that flows in by its name, and a share of its file's own."""
        demand: dict[str, float] = defaultdict(float)
        for path, uses in self._uses.items():
            outflow = files[path] / (sum(self.edges[path].values()) or 1)
            for name, strength in uses:
                demand[name] += outflow * strength
        inflow = {
            (path, name): amount * weight
            for name, amount in demand.items()
            for path, weight in self._definers[name]
        }
        scores = []
        for path, outline in self._outlines.items():
            share = 0.15 * starts[path] / (len(outline.definitions) or 1)
            scores += [
                (-inflow.pop((path, d.name), 0.0) - share * _prominence(d), path, position)
                for position, d in enumerate(outline.definitions)
                if d.kind not in SCOPES
            ]
        return scores


def _definers(outlines: Mapping[str, Outline]) -> _Definers:
    users = Counter(chain.from_iterable(outline.uses for outline in outlines.values()))
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for path, outline in outlines.items():
        trust = 0.02 if is_test_file(path) else 1.0
        for definition in outline.definitions:
            if definition.name in users and definition.kind not in SCOPES:
                weights = found[definition.name]
                weights[path] = max(weights.get(path, 0.0), trust * _prominence(definition))
    definers = {}
    for name, weights in found.items():
        if len(weights) <= _MAX_DEFINERS:
            rarity = math.log(1 + len(outlines) / users[name])
            definers[name] = [(path, w * rarity / len(weights)) for path, w in weights.items()]
    return definers


def _prominence(definition: Definition) -> float:
    """How likely it is that this definition is meant, where its name turns up."""
    name = definition.name
    weight = {"field": 0.1, "variable": 0.3, "prototype": 0.5}.get(definition.kind, 1.0)
    if name[0] in "_#" or len(name) < 3:
        return weight * 0.1
    if name.isalpha() and name.islower():  # as likely a local variable, or a library's method
        return weight * (0.3 if definition.parent is None else 0.03)
    return weight
