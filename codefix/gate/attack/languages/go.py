"""Harnesses in Go. An overlay shows them to the compiler, so the checkout stays as it is."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from posixpath import dirname, join

from codefix.gate.attack.languages.interface import FOLDER, Build, Language, Project
from codefix.packages.catalog import TOOLS
from codefix.packages.go.toolchain import keep_standard_library
from codefix.packages.interface import Manifests
from cypherfix_core.lockfiles.go_mod import GoMod
from sandbox.interface import CommandResult

_PROGRAM = str(FOLDER / "program")
_PACKAGE = re.compile(r"^\s*package (\w+)", re.MULTILINE)
_MAIN = re.compile(r"\bfunc\s+(?:main|Main)\(\)")
_TEST = re.compile(r"^func Test\w*\(", re.MULTILINE)
_CONSTRAINT = re.compile(r"^//(?:go:build| \+build) .*", re.MULTILINE)
_DECLARED = re.compile(r"^(?:func|type|var|const) (\w+)", re.MULTILINE)
_UNDEFINED = re.compile(r"undefined: (\w+)")
_LARGE_IMPORT = re.compile(r'"(?:net/http|database/sql|html/template)\b')
_SQLITE = Path(__file__).with_name("sqlite.go")
_SQLITE_PACKAGE = "cypherfix/sqlite"
_ADVICE = (
    "Go: write a `func main()`. Under the reported file's `package` line, it can use that "
    "package's unexported names. Serve a handler with `httptest.NewServer`, as a recorder may "
    "guess another Content-Type. Import only the standard library and the module's dependencies. "
    f'If its database is a server, import "{_SQLITE_PACKAGE}": `sqlite.Open("mysql")` gives an '
    "empty `*sql.DB`, and takes the place of the driver of that name."
)
_ENTRY = """\
package {package}

import cypherfixTesting "testing"

func TestMain(*cypherfixTesting.M) {{ {call} }}
"""


def _sources(project: Project) -> dict[str, str]:
    names = (n for n in project.root.files if n.endswith(".go") and not n.startswith("vendor/"))
    return {name: project.root.text(name) for name in names}


def _tools(project: Project) -> list[Manifests]:
    """Each sandbox's build cache starts from a shared one, which no repository has written to."""
    is_large = any(map(_LARGE_IMPORT.search, [project.harness.source, *_sources(project).values()]))
    own = TOOLS["go"].find(project.root)
    fetch, runtime = keep_standard_library(is_whole=is_large), own.runtime if own else None
    whole = Manifests("go", ".", (), fetch=fetch, runtime=runtime)
    return [whole] if is_large or not project.root.has("go.mod") else []


def _prepare(build: Build) -> None:
    build.env |= {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false"}
    if not build.project.root.has("go.mod"):
        build.env["GO111MODULE"] = "off"
    build.env["GOCACHE"] = str(FOLDER / "go-cache")
    if not build.project.harness.name.lower().endswith(".go"):  # its `go run` need only link
        build.attempt("go", "build", "-o=/dev/null", "./...")


def _compile(build: Build) -> tuple[str, ...]:
    """As a program of its own if it is one, and else as a part of the package that it names."""
    project = build.project
    source = _CONSTRAINT.sub("", project.harness.source)
    for module in GoMod(project.root.text("go.mod")).single("module")[:1]:
        source = source.replace(f'"{_SQLITE_PACKAGE}"', f'"{module}/{_SQLITE_PACKAGE}"')
    package = found[1] if (found := _PACKAGE.search(source)) else "main"
    home = _folder_of(package.removesuffix("_test"), project)
    is_program = package == "main" and _MAIN.search(source)
    if is_program or home is None:
        folder = join(_internal_parent(project), project.stem)
        alone = _MAIN.sub("func main()", _renamed(source, "main"))
        ran = _go(build, {f"{folder}/{project.stem}.go": alone}, "build", f"./{folder}")
        lacking = set(_UNDEFINED.findall(ran.output)) if ran.failed else set()
        if lacking and (beside := _reported_package(project, lacking)):
            home, package = beside
            source = _renamed(source, package)
        if home is None or not lacking:
            build.require(ran)
            return (_PROGRAM,)
    # Only a test's program can hold a package's own `main` and still start somewhere else.
    tests = (n for n in project.root.files if n.endswith("_test.go") and dirname(n) == home)
    files = dict.fromkeys(tests, "")
    files[join(home, f"{project.stem}_test.go")] = _MAIN.sub("func cypherfixMain()", source)
    if _MAIN.search(source) or not _TEST.search(source):
        call = "cypherfixMain()" if _MAIN.search(source) else "main()" * (package == "main")
        entry = _ENTRY.format(package=package, call=call)
        files[join(home, f"{project.stem}_entry_test.go")] = entry
    build.require(_go(build, files, "test", "-c", "-vet=off", f"./{home}"))
    return (_PROGRAM,)


def _renamed(source: str, package: str) -> str:
    return _PACKAGE.sub(lambda clause: clause[0].removesuffix(clause[1]) + package, source, count=1)


def _reported_package(project: Project, names: set[str]) -> tuple[str, str] | None:
    """The folder and the name of the reported file's package, if it declares one of the names."""
    sources = _sources(project)
    for name, text in sources.items():
        if project.root / name == project.reported and (clause := _PACKAGE.search(text)):
            beside = (one for other, one in sources.items() if dirname(other) == dirname(name))
            if any(names.intersection(_DECLARED.findall(one)) for one in beside):
                return dirname(name), clause[1]
    return None


def _go(build: Build, files: Mapping[str, str], *command: str) -> CommandResult:
    """Runs the compiler as if the project had these files, and lacked those without text."""
    files = {**files, f"{_SQLITE_PACKAGE}/sqlite.go": _SQLITE.read_text()}
    overlay = {
        str(build.project.inside / name): text and build.write(f"go/{name}", text)
        for name, text in files.items()
    }
    plan = build.write("overlay.json", json.dumps({"Replace": overlay}))
    options = (f"-overlay={plan}", "-ldflags=-s -w", f"-o={_PROGRAM}")
    return build.attempt("go", *command[:-1], *options, command[-1])


def _folder_of(package: str, project: Project) -> str | None:
    """Of the packages with this name: the reported one, or that which the harness uses most."""
    words = set(re.findall(r"\w+", project.harness.source)) - {"main"}
    used: dict[str, set[str]] = {}
    for name, text in _sources(project).items():
        clause = _PACKAGE.search(text)
        if clause and clause[1] == package and not name.endswith("_test.go"):
            if project.root / name == project.reported:
                return dirname(name)
            used.setdefault(dirname(name), set()).update(words & set(_DECLARED.findall(text)))
    return max(used, key=lambda folder: len(used[folder]), default=None)


def _internal_parent(project: Project) -> str:
    """`a/internal/b` may be imported only from below `a`."""
    modules = GoMod(project.root.text("go.mod")).single("module")
    patterns = (rf'"{re.escape(module)}/([\w./-]+)/internal[/"]' for module in modules)
    parents = (found for one in patterns for found in re.findall(one, project.harness.source))
    return max((parent for parent in parents if ".." not in parent), key=len, default="")


LANGUAGE = Language(
    (".go",),
    _compile,
    sources=("go",),
    manifests=("go.mod",),
    prepare=_prepare,
    tools=_tools,
    advice=_ADVICE,
)
