"""`npm test`, read from Jest's JSON report or from TAP."""

import re

import msgspec
from msgspec import Struct

from codefix.folders import Folder
from codefix.gate import probing
from codefix.gate.interface import Outcome, Suite
from codefix.gate.runners.interface import Job, Runner
from codefix.gate.runs import Run, worst_outcomes
from sandbox.interface import CHECKOUT, SCRATCH

_REPORT = SCRATCH / "cypherfix-jest.json"
_ENV = {"CI": "true", "NO_COLOR": "1", "npm_config_update_notifier": "false"}
# npm appends options to the script, so they reach the tool only if it is the last command.
_REPORTER_OPTIONS = (
    (re.compile(r"\b(jest|react-scripts test)( [^;&|]*)?$"), ("--json", f"--outputFile={_REPORT}")),
    (
        re.compile(r"\bvitest( [^;&|]*)?$"),
        ("--reporter=default", "--reporter=json", f"--outputFile.json={_REPORT}"),
    ),
)
_NODE_TEST = re.compile(r"\bnode (?!.*--test-reporter)(\S+ )*?--test(?!\S)")
# What `npm test` would run, where the shell adds nothing. npm takes longer to start than Node.js.
_PLAIN_NODE_TEST = re.compile(r"node --test( [\w./=-]+)*")
_NODE_FAILURE = re.compile(r"^( +)failureType: .*?^\1\.\.\.$", re.MULTILINE | re.DOTALL)
_TAP_START = re.compile(r"^(TAP version \d+|1\.\.\d+)$", re.MULTILINE)
_TAP_RESULT = re.compile(r"^ *(ok|not ok) \d+(?: -)? ?(.*)$", re.MULTILINE)
_TAP_DIRECTIVE = re.compile(r" ?(?<!\\)# (SKIP|TODO|time=).*", re.IGNORECASE)
_ASSERTION = re.compile(r"ERR_ASSERTION|AssertionError|\boperator: |\bexpect\(")


class _Manifest(Struct, frozen=True):
    scripts: dict[str, object] = {}


class _JestTest(Struct, frozen=True, rename="camel"):
    full_name: str
    status: str
    failure_messages: list[str] | None = None


class _JestFile(Struct, frozen=True, rename="camel"):
    name: str
    assertion_results: list[_JestTest]


class _JestReport(Struct, frozen=True, rename="camel"):
    test_results: list[_JestFile]


def asking_for_tap(line: str, env: dict[str, str]) -> dict[str, str]:
    """From version 23, Node.js reports in TAP only when it is told to."""
    if not _NODE_TEST.search(line):
        return env
    return env | {"NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} --test-reporter=tap"}


def read_tap(output: str) -> dict[str, Outcome] | None:
    if not _TAP_START.search(output):
        return None
    parts = _TAP_RESULT.split(output)[1:]
    results = []
    for word, title, details in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        directive = _TAP_DIRECTIVE.search(title)
        if directive and directive[1] != "time=":
            outcome = Outcome.SKIPPED
        else:
            outcome = Outcome.PASSED if word == "ok" else _failure(details)
        results.append((_TAP_DIRECTIVE.sub("", title), outcome))
    return worst_outcomes(results)


def _read_jest(report: bytes) -> dict[str, Outcome] | None:
    try:
        files = msgspec.json.decode(report, type=_JestReport).test_results
    except (msgspec.MsgspecError, UnicodeDecodeError):
        return None
    return worst_outcomes(
        (f"{file.name.removeprefix(f'{CHECKOUT}/')}::{test.full_name}", _jest_outcome(test))
        for file in files
        for test in file.assertion_results
    )


def _jest_outcome(test: _JestTest) -> Outcome:
    if test.status == "failed":
        return _failure("".join(test.failure_messages or ()))
    return Outcome.PASSED if test.status == "passed" else Outcome.SKIPPED


def _failure(details: str) -> Outcome:
    if node := _NODE_FAILURE.search(details):
        is_assertion = f"\n{node[1]}code: 'ERR_ASSERTION'\n" in node[0]
        return Outcome.FAILED if is_assertion and "'testCodeFailure'" in node[0] else Outcome.ERROR
    return Outcome.FAILED if _ASSERTION.search(details) else Outcome.ERROR


def _detect(folder: Folder) -> Suite | None:
    try:
        scripts = msgspec.json.decode(folder.text("package.json"), type=_Manifest).scripts
    except msgspec.MsgspecError:
        return None
    script = scripts.get("test")
    if not isinstance(script, str) or not script or "no test specified" in script:
        return None
    options = next((options for tool, options in _REPORTER_OPTIONS if tool.search(script)), ())
    is_plain = _PLAIN_NODE_TEST.fullmatch(script) and not {"pretest", "posttest"} & scripts.keys()
    command = script.split() if is_plain else ["npm", "test", "--offline", "--", *options]
    return Suite("npm", folder.path, (script, *command))


def _run(job: Job) -> Run:
    script, *command = job.suite.arguments
    probe = probing.install(job.sandbox, job.suite, job.watch) if job.watch.places else {}
    ran = job.run(command, asking_for_tap(script, _ENV | probe))
    report = job.sandbox.collect(_REPORT)
    reported = _read_jest(report) if report else read_tap(ran.output)
    return probing.read(job.sandbox, ran, job.watch, reported) if probe else Run(ran, reported)


RUNNER = Runner("npm", ("javascript", "typescript"), _detect, _run)
