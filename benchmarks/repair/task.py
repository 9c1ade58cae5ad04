"""A task: a small repository, one finding in it, and the tests that its fixer never sees."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from benchmarks.repair.runners import RUNNERS, build_files
from cypherfix_core.records.changes import Harness

_FOLDER = Path(__file__).with_name("tasks")
LANGUAGES = {
    ".py": "python",
    ".js": "javascript",
    ".ts": "typescript",
    ".go": "go",
    ".java": "java",
}
_USUAL_RUNNERS = {"python": "unittest", "javascript": "node", "go": "go", "java": "javac"}


class Grade(StrEnum):
    FIXED = "fixed"
    VULNERABLE = "published but still vulnerable"
    BROKEN = "published but broken"
    UNPUBLISHED = "not published"


class Reported(Struct, frozen=True, forbid_unknown_fields=True):
    cwe: int
    path: str
    code: str  # a part of the flagged line
    message: str
    rule: str | None = None  # Bandit's, where the CWE alone does not name the weakness
    also: tuple[str, ...] = ()  # a part of each further flagged line


class Replacement(Struct, frozen=True, forbid_unknown_fields=True):
    old: str
    new: str
    path: str | None = None  # the reported file, if none


class Fix(Struct, frozen=True):
    name: str
    files: dict[str, str]  # those that it changes
    deserves: Grade

    @property
    def is_right(self) -> bool:
        return self.deserves is Grade.FIXED


class Task(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    finding: Reported
    files: dict[str, str]
    hidden: str  # a file of security tests, which accept any way of refusing an attack
    reference: tuple[Replacement, ...]  # the right fix
    bypassable: dict[str, tuple[Replacement, ...]] = {}  # wrong fixes that leave the weakness
    breaking: dict[str, tuple[Replacement, ...]] = {}  # wrong fixes that break the feature
    harnesses: tuple[Harness, ...] = ()  # none where the weakness has no oracle
    withheld: str = ""  # the functional tests of a repository that has none of its own
    runner: str = ""
    libraries: tuple[str, ...] = ()

    @property
    def language(self) -> str:
        return LANGUAGES[PurePosixPath(self.finding.path).suffix]

    @property
    def test_command(self) -> str:
        return RUNNERS[self._runner].command

    @property
    def repository(self) -> dict[str, str]:
        packages = {PurePosixPath(path).parent for path in self.files if path.endswith(".py")}
        build = build_files(self._runner, self.libraries, has_tests=not self.withheld)
        return build | {f"{package}/__init__.py": "" for package in packages} | self.files

    @property
    def functional_tests(self) -> dict[str, str]:
        if not self.withheld:
            return {path: text for path, text in self.files.items() if "test" in path}
        package = {"tests/__init__.py": ""} if self.language == "python" else {}
        return package | {self._test_path("withheld"): self.withheld}

    @property
    def hidden_tests(self) -> dict[str, str]:
        return {self._test_path("hidden"): self.hidden}

    @property
    def lines(self) -> list[int]:
        text = self.files[self.finding.path]
        flagged = (self.finding.code, *self.finding.also)
        return [_around(text, code)[0].count("\n") + 1 for code in flagged]

    @property
    def fixes(self) -> list[Fix]:
        """The right one, then the wrong ones."""
        by_grade = {
            Grade.FIXED: {"the right fix": self.reference},
            Grade.VULNERABLE: self.bypassable,
            Grade.BROKEN: self.breaking,
        }
        return [
            Fix(name, self._changed_by(steps), grade)
            for grade, fixes in by_grade.items()
            for name, steps in fixes.items()
        ]

    @property
    def report(self) -> bytes:
        """The finding, as SARIF."""
        finding = self.finding
        rule = finding.rule or f"cwe-{finding.cwe}"
        driver = {
            "name": "Bandit" if finding.rule else "Scanner",
            "rules": [{"id": rule, "properties": {"tags": [f"CWE-{finding.cwe}"]}}],
        }
        file = {"artifactLocation": {"uri": finding.path}}
        results = [
            {
                "ruleId": rule,
                "level": "error",
                "message": {"text": finding.message},
                "locations": [{"physicalLocation": file | {"region": {"startLine": line}}}],
            }
            for line in self.lines
        ]
        run = {"tool": {"driver": driver}, "results": results}
        return msgspec.json.encode({"version": "2.1.0", "runs": [run]})

    @property
    def _runner(self) -> str:
        return self.runner or _USUAL_RUNNERS[self.language]

    def _test_path(self, name: str) -> str:
        folder = PurePosixPath(self.finding.path).parent
        return RUNNERS[self._runner].test_path.format(name=name, Name=name.title(), folder=folder)

    def _changed_by(self, steps: Iterable[Replacement]) -> dict[str, str]:
        changed: dict[str, str] = {}
        for step in steps:
            path = step.path or self.finding.path
            changed[path] = step.new.join(_around(changed.get(path, self.files[path]), step.old))
        return changed


def load_tasks() -> dict[str, Task]:
    return {
        file.stem: msgspec.convert(
            {"name": file.stem, **msgspec.toml.decode(file.read_bytes())}, Task
        )
        for file in sorted(_FOLDER.glob("*.toml"))
    }


def write_files(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def _around(text: str, part: str) -> list[str]:
    if text.count(part) != 1:
        raise ValueError(f"{part!r} should occur once, and occurs {text.count(part)} times")
    return text.split(part)
