"""Runs a shell line, and reads what pytest, unittest, Django and coverage.py report of it."""

import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from codefix.gate.interface import TestStatus
from codefix.gate.suites.junit import cases_in
from codefix.gate.suites.runners.interface import Invocation
from codefix.gate.suites.runs import Coverage, Executed, Outcomes, Run, merged, worst_outcomes
from codefix.gate.suites.shell import with_options
from sandbox.interface import CHECKOUT, SCRATCH

_FOLDER = SCRATCH / "cypherfix"
_SETS_PYTHONPATH = re.compile(r"\bPYTHONPATH=")
_OWN_COVERAGE = re.compile(r"(?:python[\d.]* -m )?\bcoverage (?:(run)(?: (?!-m)-\S+)*|\w+)")

# `pytest.raises` and `pytest.fail` say "Failed", and so does pytest-timeout.
_PYTEST_ASSERTION = re.compile(r"assert\b|[\w.]*AssertionError\b|Failed\b(?!: Timeout)")
_UNITTEST_NAME = r"(\w+) \(([\w.]+)\)"
_UNITTEST_START = re.compile(rf"^{_UNITTEST_NAME}(?= \.\.\. |\n.* \.\.\. )", re.MULTILINE)
_UNITTEST_END = re.compile(r"^(?:={70}\n(?:FAIL|ERROR|UNEXP)|-{70}\nRan \d+ test)", re.MULTILINE)
# Another thread may log a line between `ok` and the end of its line.
_UNITTEST_RESULT = re.compile(
    r"ok$|(?:^|(?<=\.\.\. ))ok(?=.+\n\n)|skipped ['\"].*$|expected failure$", re.MULTILINE
)
_UNITTEST_FAULT = re.compile(rf"^={{70}}\n(FAIL|ERROR)[^:\n]*: {_UNITTEST_NAME}", re.MULTILINE)


class _Process(Struct, frozen=True):
    """What `startup.py` reports of one Python."""

    library: str  # the standard one's folder
    loaded: dict[str, str]
    elsewhere: str = ""  # its program, if that is not of the environment that the sandbox was given
    contexts: dict[str, dict[int, list[str]]] = {}  # by file and line: test functions, or ""


def run_line(invocation: Invocation, line: str, env: Mapping[str, str] | None = None) -> Run:
    line = _SETS_PYTHONPATH.sub(f"PYTHONPATH={_FOLDER}:", line)
    if _measured(invocation):
        line = _OWN_COVERAGE.sub(lambda found: "python" if found[1] else "true", line)
    functions = sorted(set(map(_function, invocation.only)))
    by_pytest = ["-k", " or ".join(functions)] if functions else []
    by_unittest = [f"-k{function}" for function in functions]
    options = {
        r"py\.?test": lambda: [*_junit_options(), *by_pytest],
        r"unittest": lambda: ["-v", *by_unittest],
        r"(?:manage\.py|django|django-admin) test": lambda: ["-v2", *by_unittest],
    }
    line = with_options(line, options)
    env = {**_prepare(invocation), **(env or {})}
    if str(SCRATCH / "pytest-") not in line:  # it may run behind `make` or a script
        env["PYTEST_ADDOPTS"] = " ".join(_junit_options())
    ran = invocation.run(["sh", "-c", f'export CYPHERFIX_VENV="$VIRTUAL_ENV"; {line}'], env)
    run = Run(ran, merged(_read_junit(invocation), read_unittest(ran.output)))
    processes = list(_processes(invocation))
    other = min((process.elsewhere for process in processes), default="")
    coverage, copies = _coverage(run, processes), dict(_copies(processes))
    return replace(run, coverage=coverage, copies=copies, other_python=other)


def run_tests(invocation: Invocation, line: str) -> Run:
    """For a line that always reports, so that silence means that no test ran."""
    run = run_line(invocation, line)
    return replace(run, outcomes=run.outcomes or {})


def read_unittest(output: str) -> Outcomes | None:
    """From its verbose output, in which a test's own may come between its name and its result."""
    parts = _UNITTEST_START.split(output)[1:]
    if not parts:
        return {} if "\nRan 0 tests in " in output else None
    results = []
    for method, owner, printed in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        # A test without a result has failed, or has ended the whole process.
        if words := _UNITTEST_RESULT.findall(_UNITTEST_END.split(printed)[0]):
            outcome = TestStatus.PASSED if words[-1] == "ok" else TestStatus.SKIPPED
            results.append((_unittest_name(method, owner), outcome))
    for word, method, owner in _UNITTEST_FAULT.findall(output):
        outcome = TestStatus.FAILED if word == "FAIL" else TestStatus.ERROR
        results.append((_unittest_name(method, owner), outcome))
    return worst_outcomes(results)


def _unittest_name(method: str, owner: str) -> str:
    """From Python 3.11, the owner's name ends with the method's."""
    return f"{owner.removesuffix(f'.{method}')}.{method}"


def _junit_options() -> list[str]:
    # Only the older family names each test's file.
    return [f"--junitxml={SCRATCH}/pytest-{secrets.token_hex(4)}.xml", "-ojunit_family=xunit1"]


def _read_junit(invocation: Invocation) -> Outcomes | None:
    reports, results = invocation.reports("pytest-*.xml"), []
    for case, outcome in cases_in(reports):
        messages = [failure.get("message", "") for failure in case.iter("failure")]
        if not all(map(_PYTEST_ASSERTION.match, messages)):
            outcome = TestStatus.ERROR
        file, owner, name = (case.get(key, "") for key in ("file", "classname", "name"))
        module = file.removesuffix(".py").replace("/", ".")
        if not owner:  # a module that could not be collected
            name = file or name
        elif f"{owner}.".startswith(f"{module}."):
            name = "::".join([file, *owner.removeprefix(module).split(".")[1:], name])
        else:  # the test is inherited from another file
            name = f"{owner}::{name}"
        results.append((name, outcome))
    return worst_outcomes(results) if reports else None


def _function(test: str) -> str:
    return re.split(r"\W+", test.partition("[")[0])[-1]


def _measured(invocation: Invocation) -> list[str]:
    return [str(CHECKOUT / path) for path in invocation.measured if path.endswith(".py")]


def _prepare(invocation: Invocation) -> dict[str, str]:
    """Writes to the scratch folder, so no repository code may have run yet."""
    folder, measured = invocation.sandbox.scratch / _FOLDER.name, _measured(invocation)
    if invocation.modules or invocation.suite.runner == "command":
        folder.mkdir()
        shutil.copyfile(Path(__file__).parent.with_name("startup.py"), folder / "sitecustomize.py")
        plan = {"modules": invocation.modules, "measured": measured}
        (folder / "plan.json").write_bytes(msgspec.json.encode(plan))
    if measured and (ours := find_spec("coverage")) and ours.origin:
        shutil.copytree(Path(ours.origin).parent, folder / "lent" / "coverage")
    path = [_FOLDER, *(CHECKOUT / root for root in invocation.suite.import_roots)]
    return {
        "PYTHONPATH": ":".join(map(str, path)),
        "PYTHONHASHSEED": "0",  # tests that are generated from sets keep their names
        "PYTHONUNBUFFERED": "1",  # what tests print stays out of unittest's own lines
    }


def _processes(invocation: Invocation) -> Iterator[_Process]:
    for report in invocation.reports(f"{_FOLDER.name}/*.report"):
        with suppress(ValueError):
            yield msgspec.json.decode(report, type=_Process)


def _copies(processes: list[_Process]) -> Iterator[tuple[str, str]]:
    for process in processes:
        for module, path in process.loaded.items():
            is_standard = path.startswith(f"{process.library}/") and "-packages/" not in path
            if not is_standard and not path.startswith(f"{CHECKOUT}/"):
                yield module, path


def _coverage(run: Run, processes: list[_Process]) -> Coverage:
    """A function counts as a passing test only if every test of its name passed."""
    passed = run.named(TestStatus.PASSED)
    credit = dict.fromkeys(map(_function, passed), Executed.BY_PASSING_TEST)
    credit |= dict.fromkeys(map(_function, (run.outcomes or {}).keys() - passed), Executed.NEVER)
    outside = Executed.OUTSIDE_TESTS if run.failing else Executed.IN_GREEN_RUN
    coverage: Coverage = {}
    for process in processes if passed else ():
        for file, contexts in process.contexts.items():
            lines = coverage.setdefault(file.removeprefix(f"{CHECKOUT}/"), {})
            for line, names in contexts.items():
                found = (credit.get(_function(name), outside) for name in names)
                lines[line] = max([lines.get(line, Executed.NEVER), *found])
    return coverage
