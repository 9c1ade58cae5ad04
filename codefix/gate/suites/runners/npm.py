"""The `test` script of a package.json, read from Jest's or Vitest's JSON, or from TAP."""

import json
import re
import secrets
import shlex
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from codefix.gate.interface import Suite, TestStatus
from codefix.gate.sources import text_of
from codefix.gate.suites.coverage import Lines, gather, read_istanbul, read_v8
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Outcomes, Run, merged, worst_outcomes
from codefix.gate.suites.shell import Options, with_options
from codefix.packages.javascript.layout import NodeWorkspace
from codefix.source.folders import Folder
from sandbox.interface import CHECKOUT, SCRATCH, CommandResult

_RUN_TEST = {"npm": "npm test --offline", "pnpm": "pnpm run test", "yarn": "yarn run test"}
_ENV = {"CI": "true", "NO_COLOR": "1", "npm_config_update_notifier": "false"}
_RUNS_SCRIPTS = re.compile(r"\b(?:npm|pnpm|yarn)\b")
# Stopping at a test that already fails on the base would hide all those after it.
_BAIL = r"(?:--bail|-b)(?:=\w+| \d+)?"
_JSON_MEMBER = re.compile(r'("[^"\\]*")\s*:\s*("(?:[^"\\]|\\.)*")')
# A placeholder, such as `echo "no tests yet" && exit 0`.
_RUNS_NOTHING = re.compile(
    r"""(?:[\s;&]*+(?:echo|exit|true)\b(?:"[^"`$]*"|'[^']*'|[^"'`$;&|\n])*+)*+[\s;]*"""
)
# What `npm test` would run, where the shell adds nothing. npm takes longer to start than Node.js.
_PLAIN_NODE_TEST = re.compile(r"node --test( [\w./=-]+)*")
_NODE_FAILURE = re.compile(r"^( +)failureType: .*?^\1\.\.\.$", re.MULTILINE | re.DOTALL)
_TAP_START = re.compile(r"^(TAP version \d+|1\.\.\d+)$", re.MULTILINE)
_TAP_RESULT = re.compile(r"^ *(ok|not ok) \d+( -)? ?(.*)$", re.MULTILINE)
_TAP_HEADING = re.compile(r"^# (?!Subtest)(.*)$", re.MULTILINE)
_TAP_DIRECTIVE = re.compile(r" ?(?<!\\)# (SKIP|TODO|time=).*", re.IGNORECASE)
# Supertest and Vitest's `rejects` throw a plain Error.
_ASSERTION = re.compile(
    r"ERR_ASSERTION|AssertionError|\boperator: |\bexpect\(|\bassert[.\w]*\(received"
    r"|\bError: (?:expected |promise resolved )"
)


class _Manifest(Struct, frozen=True):
    scripts: dict[str, object] = {}


class _JestTest(Struct, frozen=True, rename="camel"):
    full_name: str
    status: str
    failure_messages: list[str] | None = None


class _JestFile(Struct, frozen=True, rename="camel"):
    name: str
    status: str
    assertion_results: list[_JestTest]


class _JestReport(Struct, frozen=True, rename="camel"):
    test_results: list[_JestFile]


def prepare(invocation: Invocation, line: str) -> tuple[str, dict[str, str]]:
    """The line and the variables that make each tool report, wherever in the scripts it is."""
    manifest = text_of(
        invocation.sandbox.collect(CHECKOUT / invocation.suite.root / "package.json")
    )
    scripts = scripts_in(manifest)
    options = _options(invocation, scripts)

    def reporting(member: re.Match[str]) -> str:
        script = scripts.get(member[1][1:-1])
        if not isinstance(script, str) or json.loads(member[2]) != script:
            return member[0]
        return member[0].removesuffix(member[2]) + json.dumps(with_options(script, options, _BAIL))

    line = with_options(line, options, _BAIL)
    if scripts and _RUNS_SCRIPTS.search(line):  # the checkout is this run's alone
        edited = _JSON_MEMBER.sub(reporting, manifest)
        (invocation.sandbox.scratch / "scripts.json").write_bytes(edited.encode())
        line = f"cat {SCRATCH}/scripts.json > package.json; {line}"
    return line, {"NODE_V8_COVERAGE": f"{SCRATCH}/v8"} if _is_measured(invocation) else {}


def _is_measured(invocation: Invocation) -> bool:
    return not all(path.endswith(".py") for path in invocation.measured)


def _options(invocation: Invocation, scripts: dict[str, object]) -> Options:
    # Each tool joins and escapes titles in its own way, so only their words are matched.
    titles = (re.findall(r"\w+", t.split("::", 1)[-1], re.ASCII) for t in invocation.only)
    pattern = "|".join(r"\W+".join(words) for words in titles)

    def named(option: str) -> list[str]:
        return [f"{option}={pattern}"] if pattern else []

    def measuring(options: str) -> list[str]:
        return shlex.split(options) if _is_measured(invocation) else []

    def report() -> str:
        return f"{SCRATCH}/jest-{secrets.token_hex(4)}"

    options: Options = {
        "jest|react-scripts test": lambda: [
            *("--bail=0", "--json", f"--outputFile={report()}.json", *named("--testNamePattern")),
            *measuring(f"--coverage --coverageReporters=json --coverageDirectory={report()}"),
        ],
        "vitest": lambda: [
            *("--reporter=default", "--reporter=json", f"--outputFile.json={report()}.json"),
            *("--bail=0", *named("--testNamePattern")),
            *measuring("--coverage.enabled --coverage.reporter=json"),
            *measuring(f"--coverage.reportsDirectory={report()}"),
        ],
        "_?mocha|ts-mocha": lambda: ["--reporter=tap", *named("--grep")],
        "ava": lambda: ["--tap"],
        r"(?:node|tsx)(?!.*--test-reporter)(?: \S+)*? --test": lambda: [
            *("--test-reporter=tap", *named("--test-name-pattern"))
        ],
    }
    # `yarn jest` runs the script of that name if there is one, and that gets the options itself.
    calls = "".join(
        f"(?!(?<={launcher} ){re.escape(name)}(?!\\S))"
        for name in scripts
        for launcher in ("yarn", "pnpm", "run")
    )
    return {rf"{calls}(?:{tool})(?:\.[cm]?js)?": added for tool, added in options.items()}


def read(invocation: Invocation, ran: CommandResult) -> Run:
    def from_v8(report: bytes, path: str) -> Lines:
        return read_v8(report, path, text_of(invocation.sandbox.collect(CHECKOUT / path)))

    paths = invocation.measured
    coverage = gather(paths, invocation.reports("v8/*.json"), from_v8)
    coverage |= gather(paths, invocation.reports("jest-*/coverage-final.json"), read_istanbul)
    reports = [worst_outcomes(_read_jest(one)) for one in invocation.reports("jest-*.json")]
    return Run(ran, merged(*reports, read_tap(ran.output)), coverage)


def read_tap(output: str) -> Outcomes | None:
    if not _TAP_START.search(output):
        return None
    parts = _TAP_RESULT.split(output)
    results, heading = [], ""
    for at in range(0, len(parts) - 1, 4):
        above, word, dash, title, details = parts[at : at + 5]
        # Tape reports assertions, most of them as "should be equal", beneath their test's name.
        heading = [heading, *_TAP_HEADING.findall(above)][-1]
        title = title if dash or not heading else f"{heading}: {title}"
        directive = _TAP_DIRECTIVE.search(title)
        if directive and directive[1] != "time=":
            outcome = TestStatus.SKIPPED
        else:
            outcome = TestStatus.PASSED if word == "ok" else _failure(details)
        results.append((_TAP_DIRECTIVE.sub("", title), outcome))
    return worst_outcomes(results)


def _read_jest(report: bytes) -> Iterator[tuple[str, TestStatus]]:
    with suppress(ValueError):  # it was cut short, so its tests count as vanished
        for file in msgspec.json.decode(report, type=_JestReport).test_results:
            path, tests = file.name.removeprefix(f"{CHECKOUT}/"), file.assertion_results
            yield from ((f"{path}::{test.full_name}", _jest_outcome(test)) for test in tests)
            if file.status == "failed" and not tests:  # it could not be loaded
                yield path, TestStatus.ERROR


def _jest_outcome(test: _JestTest) -> TestStatus:
    if test.status == "failed":
        return _failure("".join(test.failure_messages or ()))
    return TestStatus.PASSED if test.status == "passed" else TestStatus.SKIPPED


def _failure(details: str) -> TestStatus:
    if node := _NODE_FAILURE.search(details):
        is_assertion = f"\n{node[1]}code: 'ERR_ASSERTION'\n" in node[0]
        return (
            TestStatus.FAILED
            if is_assertion and "'testCodeFailure'" in node[0]
            else TestStatus.ERROR
        )
    return TestStatus.FAILED if _ASSERTION.search(details) else TestStatus.ERROR


def scripts_in(manifest: str) -> dict[str, object]:
    try:
        return msgspec.json.decode(manifest, type=_Manifest).scripts
    except msgspec.MsgspecError:
        return {}


def _detect(folder: Folder) -> Suite | None:
    scripts = scripts_in(folder.text("package.json"))
    script = scripts.get("test")
    if not isinstance(script, str) or _RUNS_NOTHING.fullmatch(script):
        return None
    is_plain = _PLAIN_NODE_TEST.fullmatch(script) and not {"pretest", "posttest"} & scripts.keys()
    if is_plain:
        return Suite("npm", folder.path, (script,))
    workspace = NodeWorkspace.around(folder)
    tool = workspace.tool if workspace and workspace.needs_install else "npm"
    return Suite("npm", folder.path, (_RUN_TEST[tool],))


def _run(invocation: Invocation) -> Run:
    line, env = prepare(invocation, invocation.suite.arguments[0])
    return read(invocation, invocation.run(["sh", "-c", line], _ENV | env))


RUNNER = Runner("npm", ("javascript", "typescript"), _detect, _run)
