"""The first message: the finding, its code and its tests, so a simple fix needs no search."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from msgspec import json

from codefix.agent.prompts import say, untrusted
from codefix.gate.attack.languages import LANGUAGES, find_project, shell
from codefix.gate.attack.oracles import oracles_for
from codefix.gate.interface import Workspace
from codefix.gate.suites.detection import detect_suites
from codefix.source.languages import language_of
from codefix.tools.harnesses import Harnesses
from codefix.tools.toolbox import Toolbox
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.llm.tools import shorten
from cypherfix_core.records.campaigns import SessionOutcome
from cypherfix_core.records.changes import Change, Feedback
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Tree

WHOLE_FILE_LINES = 250
LINES_AROUND = 40
LINES_OF_A_TEST = 40
MOST_EXCERPTS = 5
MOST_PLACES = 50
MOST_TEST_FILES = 8
MOST_FILES_LISTED = 80
MAX_FIELD_CHARS = 4000
MAX_DIFF_CHARS = 12_000

_ONE_TEST = {
    "pytest": "python -m pytest -q FILE",
    "unittest": "python -m unittest FILE",
    "django": "python manage.py test MODULE",
    "npm": "npm test",
    "go": "go test ./PACKAGE",
    "cargo": "cargo test --offline NAME",
    "maven": "mvn --offline test -Dtest=CLASS",
    "gradle": "gradle --offline test --tests CLASS",
}


def write_brief(
    remediation: Remediation,
    harnesses: Harnesses,
    past: str,
    toolbox: Toolbox,
    workspace: Workspace,
    is_upgraded: bool,
) -> str:
    """What many findings have in common comes first, because providers cache by prefix."""
    findings = harnesses.findings
    tests = _nearest_tests(workspace.tree, remediation.files)
    if harnesses.can_attack:
        evidence = say("attacked", advice=advice_for(findings, workspace.tree))
    else:
        evidence = say("upgraded" if is_upgraded else "not_attacked")
    stored = "\n\n".join(
        f"{one.name}, with the ordinary inputs {list(one.ordinary)}:\n{one.source}"
        for one in harnesses.stored
    )
    return say(
        "brief",
        evidence=evidence if workspace.has_sandbox else say("no_sandbox"),
        finding=untrusted("\n".join(_facts(remediation, findings))),
        code=_code(remediation, findings, tests, toolbox, workspace),
        tests=_how_it_is_tested(workspace, remediation.files, tests),
        attempt=past,
        harnesses=stored and say("stored", harnesses=untrusted(stored)),
    )


def write_attempt(attempt: Change | SessionOutcome, *, is_applied: bool) -> str:
    if isinstance(attempt, Change):
        parts = [attempt.diff, "It left open:", *attempt.left_open]
    else:
        failure = attempt.verdict and attempt.verdict.failure
        parts = [attempt.diff, attempt.reason, failure.output if failure else ""]
    shown = "\n".join(shorten(part, MAX_FIELD_CHARS) for part in parts[:MOST_PLACES])
    notice = "upgrade" if is_applied else "attempt"
    return say(notice, attempt=untrusted(shown)) if attempt.diff else ""


def write_feedback(feedback: Feedback, change: Change | SessionOutcome, *, is_applied: bool) -> str:
    """The change that is to be revised, and what has been said about it."""
    if isinstance(change, Change):
        standing = [change.summary, change.standing, *change.left_open]
    else:
        failure = change.verdict and change.verdict.failure
        standing = [change.reason, failure.output if failure else ""]
    sections = {
        "asked": feedback.message,
        "rejected_change": feedback.rejection,
        "comments": "\n\n".join(feedback.comments),
        "ci_log": feedback.ci_log,
    }
    return say(
        "revise",
        state=say("is_applied" if is_applied else "is_not_applied"),
        diff=untrusted(shorten(change.diff, MAX_DIFF_CHARS)),
        standing=untrusted(shorten("\n".join(standing), MAX_FIELD_CHARS)),
        feedback="\n\n".join(say(k, text=untrusted(text)) for k, text in sections.items() if text),
    )


def write_hint(attempt: Change | SessionOutcome, hint: str) -> str:
    """What a recipe would have written, and why it did not."""
    reasons = attempt.left_open if isinstance(attempt, Change) else [attempt.reason]
    parts = (shorten(part, MAX_FIELD_CHARS) for part in (hint, "\n".join(reasons)))
    return hint and "\n\n" + say("hint", hint=untrusted("\n".join(parts)))


def write_harness_brief(
    remediation: Remediation, findings: Sequence[Finding], toolbox: Toolbox, workspace: Workspace
) -> str:
    """The recipe's change is not shown, so that the harness owes nothing to it."""
    tests = _nearest_tests(workspace.tree, remediation.files)
    return say(
        "harness_brief",
        advice=advice_for(findings, workspace.tree),
        finding=untrusted("\n".join(_facts(remediation, findings))),
        code=_code(remediation, findings, tests, toolbox, workspace),
    )


def advice_for(findings: Sequence[Finding], tree: Tree) -> str:
    by_name = {oracle.name: oracle.advice for one in findings for oracle in oracles_for(one)}
    parts = [f"{name}: {advice}" for name, advice in sorted(by_name.items())]
    paths = (one.location.path if one.location else None for one in findings)
    used = {one for path in set(paths) for one in find_project(tree, shell.LANGUAGE, path)[1]}
    parts += [one.advice for one in LANGUAGES if one in used and one.advice]
    if not all(one.location for one in findings):
        parts.append(say("no_file"))
    return "\n\n".join(parts)


def _code(
    remediation: Remediation,
    findings: Sequence[Finding],
    tests: Sequence[str],
    toolbox: Toolbox,
    workspace: Workspace,
) -> str:
    """It is shown by the model's own tools, so it is masked alike and counts as read."""
    views: list[tuple[str, str, dict[str, object]]] = [
        ("All the repository's files", "github_glob", {"pattern": "**/*"})
        if len(workspace.tree.paths) <= MOST_FILES_LISTED
        else ("The repository's top folder", "github_list_dir", {})
    ]
    for path, first, count in [*_excerpts(findings, workspace.tree)][:MOST_EXCERPTS] + [
        (path, 1, LINES_OF_A_TEST) for path in tests[:1]
    ]:
        views.append((path, "github_read", {"file_path": path, "offset": first, "limit": count}))
    if not remediation.files:
        views.append(("Its main files", "github_repo_map", {}))
    code = (
        f"{heading}:\n{toolbox.run(ToolCall('', tool, json.encode(given).decode())).result.text}"
        for heading, tool, given in views
    )
    return untrusted("\n\n".join(code))


def _facts(remediation: Remediation, findings: Sequence[Finding]) -> Iterator[str]:
    places = (f"{one.location} ({one.tool} {one.rule})" for one in findings if one.location)
    # An endpoint's name is its URL, after the method if that is known.
    assets = (
        one.name if one.type == "endpoint" else one.url or one.name for one in remediation.assets
    )
    facts = {
        "Title": remediation.title,
        "Severity": remediation.severity,
        "References": ", ".join([*remediation.cves, *remediation.cwes]),
        "Where it is now": ", ".join([*dict.fromkeys(places)][:MOST_PLACES]),
        "Seen at": ", ".join([*assets][:MOST_PLACES]),
        "Problem": remediation.description,
        "Evidence": remediation.evidence,
        "Attack path": remediation.attack_path,
        "Suggested solution": remediation.solution,
    }
    return (f"{name}: {shorten(text, MAX_FIELD_CHARS)}" for name, text in facts.items() if text)


def _excerpts(findings: Sequence[Finding], tree: Tree) -> Iterator[tuple[str, int, int]]:
    """A path, a first line and a count. Each file's top comes too, for its imports."""
    lines: dict[str, set[int]] = {}
    for place in (finding.location for finding in findings if finding.location):
        lines.setdefault(place.path, {1}).add(place.line or 1)
    for path, wanted in lines.items():
        if (tree.read(path) or b"").count(b"\n") < WHOLE_FILE_LINES:
            yield path, 1, WHOLE_FILE_LINES
            continue
        first = last = 1
        for line in sorted(wanted):
            if line - LINES_AROUND > last:
                yield path, first, last - first + 1
                first = line - LINES_AROUND
            last = line + LINES_AROUND
        yield path, first, last - first + 1


def _nearest_tests(tree: Tree, files: Sequence[str]) -> list[str]:
    """Those named most like the finding's file come first."""
    target = files[0] if files else ""
    tests = [
        path
        for path in tree.paths
        if is_test_file(path) and language_of(path) and not path.endswith("__init__.py")
    ]
    likeness = {path: SequenceMatcher(None, target, path).quick_ratio() for path in tests}
    stem = target.rpartition("/")[2].partition(".")[0]
    tests.sort(key=lambda path: (stem not in path.rpartition("/")[2], -likeness[path], path))
    return tests[:MOST_TEST_FILES]


def _how_it_is_tested(workspace: Workspace, files: Sequence[str], tests: Sequence[str]) -> str:
    if suites := detect_suites(workspace.tree, files, workspace.test_command):
        names = " and ".join(
            suite.description
            + (f" (`{how}`)" if (how := _ONE_TEST.get(suite.runner.lower())) else "")
            for suite in suites
        )
        return say("tested", suites=names, files=untrusted("\n".join(tests)))
    return say("untested")
