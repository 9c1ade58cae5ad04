"""A task: a small repository, one finding in it, and the tests that its fixer never sees."""

from pathlib import Path

import msgspec
from msgspec import Struct

_FOLDER = Path(__file__).with_name("tasks")
_PACKAGE = '{"scripts": {"test": "node --test"}}\n'


class Reported(Struct, frozen=True, forbid_unknown_fields=True):
    cwe: int
    path: str
    code: str  # a part of the flagged line
    message: str
    rule: str | None = None  # Bandit's, where the CWE alone does not name the weakness


class Replacement(Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    old: str
    new: str


class Task(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    finding: Reported
    files: dict[str, str]
    hidden: str  # a file of security tests, which accept any way of refusing an attack
    reference: tuple[Replacement, ...]  # only to show that the task can be solved

    @property
    def is_python(self) -> bool:
        return self.finding.path.endswith(".py")

    @property
    def repository(self) -> dict[str, str]:
        if not self.is_python:
            return {"package.json": _PACKAGE} | self.files
        packages = {Path(path).parent for path in self.files if path.endswith(".py")}
        return {f"{package}/__init__.py": "" for package in packages} | self.files

    @property
    def functional_tests(self) -> dict[str, str]:
        return {path: text for path, text in self.files.items() if path.startswith("test")}

    @property
    def hidden_tests(self) -> dict[str, str]:
        return {"tests/test_hidden.py" if self.is_python else "test/hidden.test.js": self.hidden}

    @property
    def line(self) -> int:
        before, _ = self.files[self.finding.path].split(self.finding.code)
        return before.count("\n") + 1

    @property
    def solved(self) -> dict[str, str]:
        """The files that the reference fix changes."""
        changed: dict[str, str] = {}
        for step in self.reference:
            before, after = changed.get(step.path, self.files[step.path]).split(step.old)
            changed[step.path] = before + step.new + after
        return changed

    @property
    def report(self) -> bytes:
        """The finding, as SARIF."""
        finding = self.finding
        rule = finding.rule or f"cwe-{finding.cwe}"
        driver = {
            "name": "Bandit" if finding.rule else "Scanner",
            "rules": [{"id": rule, "properties": {"tags": [f"CWE-{finding.cwe}"]}}],
        }
        place = {"artifactLocation": {"uri": finding.path}, "region": {"startLine": self.line}}
        result = {
            "ruleId": rule,
            "level": "error",
            "message": {"text": finding.message},
            "locations": [{"physicalLocation": place}],
        }
        run = {"tool": {"driver": driver}, "results": [result]}
        return msgspec.json.encode({"version": "2.1.0", "runs": [run]})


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
