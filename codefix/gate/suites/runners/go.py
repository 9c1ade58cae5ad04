"""`go test`, read from its JSON events."""

import re
from posixpath import relpath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from codefix.gate.interface import Suite, TestStatus
from codefix.gate.suites.coverage import Lines, gather, read_go_profile
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Run, worst_outcomes
from codefix.source.folders import Folder
from sandbox.interface import CHECKOUT, SCRATCH, CommandResult

_OFFLINE = {"GOPROXY": "off", "GOTOOLCHAIN": "local"}
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_PROFILE = "go-coverage.out"
_MODULE = re.compile(rb'^module\s+"?([^\s"]+)', re.MULTILINE)
_FUNCTION = re.compile(r"\.((?:Test|Example|Fuzz)\w*)(?:/|$)")
_OUTCOMES = {"pass": TestStatus.PASSED, "skip": TestStatus.SKIPPED, "fail": TestStatus.FAILED}


class _Event(Struct, frozen=True, rename="pascal"):
    action: str = ""
    package: str = ""
    test: str = ""
    output: str = ""


def options(invocation: Invocation) -> list[str]:
    added = ["-json", "-count=1"]
    if functions := {name for test in invocation.only for name in _FUNCTION.findall(test)}:
        added.append(f"-run=^({'|'.join(sorted(functions))})$")
    if invocation.measured:
        added += ["-coverpkg=./...", f"-coverprofile={SCRATCH / _PROFILE}"]
    return added


def read(invocation: Invocation, ran: CommandResult) -> Run:
    def read_profile(report: bytes, path: str) -> Lines:
        root = invocation.suite.root
        module = _MODULE.findall(invocation.sandbox.collect(CHECKOUT / root / "go.mod") or b"")[0]
        return read_go_profile(report, f"{module.decode()}/{relpath(f'/{path}', f'/{root}')}")

    printed = "".join(event.output for event in _events(ran.output))
    coverage = gather(invocation.measured, invocation.reports(_PROFILE), read_profile)
    return Run(replace(ran, output=printed), read_events(ran.output), coverage)


def read_events(output: str) -> dict[str, TestStatus] | None:
    events = _events(output)
    if not any(event.package for event in events):
        return None
    panicked = {
        (event.package, event.test) for event in events if event.output.startswith("panic:")
    }
    outcomes = worst_outcomes(
        (
            f"{event.package}.{event.test}",
            TestStatus.ERROR
            if (event.package, event.test) in panicked
            else _OUTCOMES[event.action],
        )
        for event in events
        if event.test and event.action in _OUTCOMES
    )
    # A package without tests has none to vanish, and a red base hides the exit status.
    unbuilt = (found[1] for event in events if (found := _UNBUILT.match(event.output)))
    return outcomes | dict.fromkeys(unbuilt, TestStatus.ERROR)


def _events(output: str) -> list[_Event]:
    return [_event(line) for line in output.split("\n")]


def _event(line: str) -> _Event:
    try:
        return msgspec.json.decode(line, type=_Event)
    except msgspec.MsgspecError:
        return _Event(output=f"{line}\n")  # the go command's own messages are plain text


def _detect(folder: Folder) -> Suite | None:
    own = (name for name in folder.files if not name.startswith("vendor/"))
    has_tests = folder.has("go.mod") and any(name.endswith("_test.go") for name in own)
    return Suite("go", folder.path) if has_tests else None


def _run(invocation: Invocation) -> Run:
    command = ["go", "test", "-vet=off", *options(invocation), "./..."]
    return read(invocation, invocation.run(command, _OFFLINE))


RUNNER = Runner("go", ("go",), _detect, _run)
