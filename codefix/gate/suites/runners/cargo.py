"""`cargo test`, read from the lines that it prints."""

import re

from codefix.gate.interface import Suite, TestStatus
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Run, worst_outcomes
from codefix.source.folders import Folder

_TARGET = re.compile(r"^ +(?:Running (?:unittests )?(\S+) \(|Doc-tests (\S+))", re.MULTILINE)
_RESULT = re.compile(r"^test (.+) \.\.\. (ok|ignored|FAILED)", re.MULTILINE)
_ASSERTED = re.compile(r"^thread '(.+)' .*panicked at .*\n?.*\bassertion", re.MULTILINE)
_DOC_TEST_LINE = re.compile(r" \(line \d+\)")  # it moves with every edit above it
_OUTCOMES = {"ok": TestStatus.PASSED, "ignored": TestStatus.SKIPPED, "FAILED": TestStatus.ERROR}


def read_lines(output: str) -> dict[str, TestStatus] | None:
    parts = _TARGET.split(output)[1:]
    results = []
    for file, crate, printed in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        asserted = set(_ASSERTED.findall(printed))
        for name, word in _RESULT.findall(printed):
            outcome = (
                TestStatus.FAILED if word == "FAILED" and name in asserted else _OUTCOMES[word]
            )
            results.append((f"{file or crate}::{_DOC_TEST_LINE.sub('', name)}", outcome))
    return worst_outcomes(results) if parts else None


def _detect(folder: Folder) -> Suite | None:
    return Suite("cargo", folder.path) if folder.has("Cargo.toml") else None


def _run(invocation: Invocation) -> Run:
    names = [test.partition("::")[2] for test in invocation.only]
    options = ["--offline", "--no-fail-fast", "--color=never"]
    ran = invocation.run(["cargo", "test", *options, "--", *names])
    return Run(ran, read_lines(ran.output))


RUNNER = Runner("cargo", ("rust",), _detect, _run)
