"""Finds changes to the settings that decide what scanners see and which tests run."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from codefix.gate.sources import hunks, text_of
from codefix.packages.tables import value_at
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.findings import Finding, Kind

_IGNORE_LIST = re.compile(r"\.(semgrep|gitleaks|trivy|eslint|trufflehog)ignore")
_SCANNER_FILE = re.compile(
    r"\.bandit|\.?bandit\.(ya?ml|toml|ini)|\.semgrep\.ya?ml|\.?gitleaks\.toml|\.secrets\.baseline"
    r"|\.trivyignore\.ya?ml|trivy\.ya?ml|\.snyk|\.grype\.ya?ml|osv-scanner\.toml|\.nsprc"
    r"|\.safety-policy\.ya?ml|codeql-config\.ya?ml|\.?lgtm\.ya?ml|sonar-project\.properties"
    r"|\.?ruff\.toml|\.flake8|\.?pylintrc|\.eslintrc(\.\w+)?|eslint\.config\.\w+|\.golangci\.\w+"
    r"|brakeman\.(ignore|yml)|\.checkov\.ya?ml|(audit|deny)\.toml|spotbugs-exclude\.xml"
    r"|\.?gosec\.json|staticcheck\.conf|revive\.toml|\.oxlintrc\.json|biome\.jsonc?|\.njsscan"
    r"|eslint-suppressions\.json|\.rubocop(_todo)?\.yml|\.?clippy\.toml|psalm(-baseline)?\.xml"
    r"|phpstan(-baseline)?\.neon(\.dist)?|detekt(-baseline)?\.(ya?ml|xml)|bearer\.(yml|ignore)"
)
_CONFIGURATION = re.compile(
    r"(^|/)(\.|(node_modules|vendor|site-packages)/)|\.(conf|config)\.\w+$"
    r"|(^|/)(Makefile|Rakefile|Gemfile|(gulp|Grunt|mage|nox)file\.\w+|setup\.py|build\.rs"
    r"|go\.(mod|work)|[jt]sconfig[^/]*\.json|[^/]*\.gradle(\.kts)?)$"
)
_TEST_RUNNER_FILE = re.compile(
    r"\.?pytest\.(ini|toml)|(jest|vitest|karma)\.conf(ig)?\.\w+|\.mocharc\.\w+|\.rspec|maven\.config"
    r"|phpunit\.xml(\.dist)?|(site|user)customize\.py"
)
_SHADOWS_RUNNER = re.compile(r"(^|/)(_?pytest|unittest)(\.py|/__(init|main)__\.py)$")
_INI_SECTION = re.compile(r"^\[([^\]\n]+)\]", re.MULTILINE)
_MAVEN_TESTS = re.compile(
    r"<(?:skipTests|maven\.test\.[\w.]+|testFailureIgnore|test|excludedGroups|groups"
    r"|testSourceDirectory|skip|exclude|include)>[^<]*"
)


def loosened_configuration(edit: Edit, claims: Sequence[Finding]) -> Iterator[str]:
    name = PurePosixPath(edit.path).name
    if _SCANNER_FILE.fullmatch(name):
        yield f"{edit.path} changes a scanner's settings"
    elif _IGNORE_LIST.fullmatch(name) and _added_patterns(edit):
        yield f"{edit.path} adds a scanner exclusion"
    elif name == ".gitignore" and _hides_code(edit, claims):
        yield f"{edit.path} hides the reported file from scanners"
    elif _TEST_RUNNER_FILE.fullmatch(name) or (
        not edit.before and _SHADOWS_RUNNER.search(edit.path)
    ):
        yield f"{edit.path} changes how tests are run"
    elif name in _SHARED_FILES:
        read, keys = _SHARED_FILES[name]
        before, after = _settings(read, edit.before), _settings(read, edit.after)
        for key in keys:
            if value_at(before, *key.split(".")) != value_at(after, *key.split(".")):
                yield f"{edit.path} changes `{key}`, which decides what is scanned or tested"


def looks_like_configuration(path: str) -> bool:
    """Whether some tool may read its settings or its own code from this file."""
    name = PurePosixPath(path).name
    is_known = name in _SHARED_FILES or _SCANNER_FILE.fullmatch(name)
    return bool(is_known or _CONFIGURATION.search(path))


def _added_patterns(edit: Edit) -> list[str]:
    lines = (line.strip() for _, added in hunks(edit) for line in added)
    return [line for line in lines if line and not line.startswith("#")]


def _hides_code(edit: Edit, claims: Sequence[Finding]) -> bool:
    """Ignoring the file that held a secret is part of that fix. Ignoring code is not."""
    paths = [claim.location.path for claim in claims if claim.kind is Kind.CODE and claim.location]
    return any(
        fnmatchcase(f"/{path}/", f"*/{pattern.strip('/')}/*")
        for pattern in _added_patterns(edit)
        for path in paths
    )


def _settings(read: Callable[[str], Any], content: bytes | None) -> Any:
    try:
        return read(text_of(content))
    except (ValueError, RecursionError):
        return {}


def _read_ini(text: str) -> dict[str, list[str]]:
    parts = _INI_SECTION.split(text)[1:]
    return {name: body.split() for name, body in zip(parts[::2], parts[1::2], strict=True)}


def _read_pom(text: str) -> dict[str, list[str]]:
    return {"test selection": _MAVEN_TESTS.findall(text)}


_INI_KEYS = ("bandit", "flake8", "pytest", "tool:pytest")
_SHARED_FILES: dict[str, tuple[Callable[[str], Any], tuple[str, ...]]] = {
    "pyproject.toml": (
        tomllib.loads,
        ("tool.bandit", "tool.ruff", "tool.flake8", "tool.pylint", "tool.pytest"),
    ),
    "setup.cfg": (_read_ini, _INI_KEYS),
    "tox.ini": (_read_ini, _INI_KEYS),
    "package.json": (
        json.loads,
        ("scripts.test", "scripts.pretest", "jest", "mocha", "ava", "eslintConfig", "eslintIgnore"),
    ),
    "Cargo.toml": (
        tomllib.loads,
        ("test", "lib.test", "lib.doctest", "lib.harness", "package.autotests"),
    ),
    "pom.xml": (_read_pom, ("test selection",)),
}
