"""Groups weaknesses in code: one problem, or one family of them, in one file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from cypherfix_core.records.findings import Finding, Kind, Location
from cypherfix_core.weaknesses import Weakness
from triage.grouping.families import family_of
from triage.grouping.keys import FileOwner, Grouped, owner_of, problem_of

_NOWHERE = Location("")
_KNOWN = frozenset(Weakness)
# Some scanners have only the wider name for these.
_NARROWER: dict[str, str] = {
    Weakness.UNSAFE_DESERIALIZATION: Weakness.UNSAFE_YAML,
    Weakness.XSS: Weakness.AUTOESCAPE_OFF,
}
# Whole families of weaknesses, such as "improper input validation": sharing one shows nothing.
_VAGUE_CWES = frozenset(f"CWE-{n}" for n in (20, 284, 435, 664, 682, 691, 693, 697, 703, 707, 710))


def group_code(findings: Iterable[Finding]) -> Grouped:
    files: defaultdict[tuple[FileOwner, str], dict[int, list[Finding]]] = defaultdict(dict)
    for finding in findings:
        place = finding.location or _NOWHERE
        files[owner_of(finding), place.path].setdefault(place.line, []).append(finding)
    for (owner, path), lines in files.items():
        problems: dict[str, list[Finding]] = {}
        for line, on_line in lines.items():
            named = list(map(problem_of, on_line))
            synonyms = _synonyms(on_line) if line and len(set(named)) > 1 else {}
            for problem, finding in zip(named, on_line, strict=True):
                problems.setdefault(_shared_name(problem, synonyms), []).append(finding)
        for problem, members in problems.items():
            yield owner.key(Kind.CODE, path, problem), members


def _shared_name(problem: str, synonyms: Mapping[str, str]) -> str:
    family = family_of(problem)
    return family_of(synonyms.get(problem, problem)) if family == problem else family


def _synonyms(on_line: Sequence[Finding]) -> dict[str, str]:
    """The problems of one line that are another scanner's problem under another name.

    What one scanner reports as two problems is two, so a doubtful match joins nothing.
    """
    tools: defaultdict[str, set[str]] = defaultdict(set)
    cwes: defaultdict[str, set[str]] = defaultdict(set)
    for finding in on_line:
        problem = problem_of(finding)
        tools[problem].add(finding.tool)
        for cwe in finding.cwes:
            cwes[cwe].add(problem)
    pairs = [{wide, _NARROWER[wide]} for wide in _NARROWER if {wide, _NARROWER[wide]} <= set(tools)]
    sharing = [cwes[cwe] for cwe in sorted(cwes.keys() - _VAGUE_CWES)]
    synonyms: dict[str, str] = {}
    settled: set[str] = set()
    for alike in (*pairs, *sharing):
        reporters = [tool for problem in alike for tool in tools[problem]]
        is_clear = len(reporters) == len(set(reporters)) and settled.isdisjoint(alike)
        if len(alike) > 1 and is_clear and (alike in pairs or len(alike & _KNOWN) <= 1):
            synonyms |= dict.fromkeys(alike, min(alike, key=_best_name_first))
            settled |= alike
    return synonyms


def _best_name_first(problem: str) -> tuple[bool, bool, str]:
    return problem not in _KNOWN, problem in _NARROWER, problem
