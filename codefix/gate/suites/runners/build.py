"""Builds a project without its tests. A build is a suite that gives only an exit status."""

import re
import shlex
from collections.abc import Callable, Iterator
from posixpath import dirname

from msgspec import Struct

from codefix.gate.interface import Suite
from codefix.gate.suites.runners import npm
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Run
from codefix.packages.cargo.manifest import parse
from codefix.packages.interface import Manifests
from codefix.packages.tables import table
from codefix.source.folders import Folder
from sandbox.interface import CHECKOUT

_ENV = {"NO_COLOR": "1", "npm_config_update_notifier": "false", "GOFLAGS": "-buildvcs=false"}
_RUNS_BUILD = re.compile(r"\b(?:npm run|(?:pnpm|yarn)(?: run)?) build(?![^\s;&])")


class Build(Struct, frozen=True):
    root: str
    line: str
    done_by: Suite | None = None  # a test suite that compiles all of this on its way
    stops_early: bool = False  # that suite may leave code uncompiled when a test fails

    def suite(self, tool: str) -> Suite:
        return Suite(RUNNER.name, self.root, (self.line, tool))


def _holding(name: str, root: Folder, manifests: Manifests) -> list[Folder]:
    folders = (Folder(root.tree, dirname(path) or ".") for path in manifests.files)
    return list({one.path: one for one in folders if one / name in manifests.files}.values())


def _go(root: Folder, manifests: Manifests) -> Iterator[Build]:
    for module in _holding("go.mod", root, manifests):
        yield Build(module.path, "go build -o /dev/null ./...", Suite("go", module.path))


def _cargo(root: Folder, _: Manifests) -> Iterator[Build]:
    data = parse(root.tree.read(root / "Cargo.toml"))
    workspace = table(data, "workspace")
    tests_a_part = "default-members" in workspace or ("package" in data and "workspace" in data)
    done_by = None if tests_a_part else Suite("cargo", root.path)
    yield Build(root.path, "cargo check --offline --workspace", done_by)


def _maven(root: Folder, _: Manifests) -> Iterator[Build]:
    line = "mvn --offline --batch-mode --quiet compile"
    yield Build(root.path, line, Suite("Maven", root.path), stops_early=True)


def _gradle(root: Folder, _: Manifests) -> Iterator[Build]:
    yield Build(root.path, "gradle --offline --quiet classes", Suite("Gradle", root.path))


def _node(root: Folder, manifests: Manifests) -> Iterator[Build]:
    """A workspace's own `build` script is taken to build its members."""
    has_script = "build" in npm.scripts_in(root.text("package.json"))
    for folder in [root] if has_script else _holding("package.json", root, manifests):
        scripts = npm.scripts_in(folder.text("package.json"))
        if "build" in scripts:
            tests = f"{scripts.get('pretest')}; {scripts.get('test')}"
            done_by = npm.RUNNER.detect(folder) if _RUNS_BUILD.search(tests) else None
            yield Build(folder.path, f"{manifests.tool} run build", done_by)
        elif folder.has("tsconfig.json"):
            how = "--build" if '"references"' in folder.text("tsconfig.json") else "--noEmit"
            yield Build(folder.path, f"tsc {how}")


# By package tool. Each is given the manifests and their root.
BUILDS: dict[str, Callable[[Folder, Manifests], Iterator[Build]]] = {
    "go": _go,
    "cargo": _cargo,
    "maven": _maven,
    "gradle": _gradle,
    **dict.fromkeys(("npm", "pnpm", "yarn"), _node),
}


def _run(invocation: Invocation) -> Run:
    folder = CHECKOUT / invocation.suite.root
    inside = (one for one in (folder, *folder.parents) if one.is_relative_to(CHECKOUT))
    programs = shlex.quote(":".join(f"{one}/node_modules/.bin" for one in inside))
    line = f'PATH={programs}:"$PATH"; {invocation.suite.arguments[0]}'
    return Run(invocation.run(["sh", "-c", line], _ENV))


RUNNER = Runner("build", (), lambda folder: None, _run)
