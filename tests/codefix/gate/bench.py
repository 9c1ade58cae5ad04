"""A bench over files held in memory, with the real sandbox and the real scan."""

import sys
import tempfile
import uuid
import weakref
from contextlib import closing, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from textwrap import dedent

from msgspec.structs import replace

from codefix.gate.interface import Candidate
from codefix.gate.suites.needs import needed_by
from codefix.gate.suites.running import run_base_tests
from codefix.gate.verdict import judge
from codefix.git.base import Base
from codefix.packages.installs import Installs
from codefix.source.edited import EditedTree
from codefix.workspace.config import NodeConfig
from codefix.workspace.factory import SandboxFactory
from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Finding, Kind, Location, Package, Severity
from cypherfix_core.records.repositories import Repository
from cypherfix_core.reports.scan import scan_file
from sandbox.folders import remove_tree
from sandbox.interface import SandboxChoice
from sandbox.selection import open_sandbox
from sandbox.toolchain import find_toolchain
from tests.trees import MemoryTree


@cache
def toolchain_for(venv):
    """The plug-ins in our own environment would be most of the time that pytest takes."""
    found = find_toolchain(venv)
    if venv:  # benches share installs made with the machine's Python, which a venv may not be of
        found = replace(found, roots=tuple(dict.fromkeys(found.roots + toolchain_for(None).roots)))
    return replace(found, env=found.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})


class Factory(SandboxFactory):
    """Needs no node's folders, and waits for no build slot."""

    def __init__(self, repository, toolchain, installs):
        choice = SandboxChoice.DOCKER if toolchain.image else SandboxChoice.BUBBLEWRAP
        config = NodeConfig(installs, installs, choice)
        super().__init__(config, Base(repository, "main", ""), toolchain)

    def installs(self):
        return closing(installs_at(self._config.work))

    def _open(self, root, setup, toolchain):
        return open_sandbox(self._config.sandbox, root, toolchain, setup=setup)


class Bench:
    def __init__(
        self,
        files,
        *,
        test_command=None,
        has_sandbox=True,
        venv=Path(sys.prefix),
        installs=None,
        toolchain=None,
        **settings,
    ):
        """`installs` is a folder that benches may share. `settings` are the repository's."""
        self.tree = MemoryTree({path: as_bytes(text) for path, text in files.items()})
        self.test_command = test_command
        self.has_sandbox = has_sandbox
        self.venv = venv
        self.has_venv = venv is not None
        self.sandboxes = 0
        self._installs = installs
        own = Path(tempfile.gettempdir(), f"installs-{uuid.uuid4().hex}")  # made if it is needed
        weakref.finalize(self, lambda: own.exists() and remove_tree(own))
        repository = Repository(name="shop", url="shop", venv=venv and str(venv), **settings)
        self._factory = Factory(repository, toolchain or toolchain_for(venv), installs or own)
        self.has_services = bool(repository.services)
        self.scan = scan_file
        self.scanners = ()
        self.baselines = {}
        self.base_tests = cache(
            lambda suite: run_base_tests(suite, lambda: self.sandbox_for((), suite))
        )

    def sandbox_for(self, edits, suite):
        needed = needed_by(suite, EditedTree(self.tree, edits))
        return self.sandbox_with(edits, needed, uses_venv=suite.uses_venv, is_lenient=False)

    @contextmanager
    def sandbox_with(self, edits, needed, *, uses_venv, is_lenient=True):
        with (
            self._checkout(edits) as (root, tree),
            self._factory.around(
                root, tree, needed, uses_venv=uses_venv, is_lenient=is_lenient
            ) as ready,
        ):
            yield ready

    @contextmanager
    def _checkout(self, edits):
        """Each checkout gets its number in a file, so that a test can flake on cue."""
        self.sandboxes += 1
        files = self.tree.files | {edit.path: edit.after for edit in edits}
        files["run-number"] = str(self.sandboxes).encode()
        with tempfile.TemporaryDirectory() as folder:
            checkout = Path(folder, "checkout")
            write_files(checkout, files)
            yield checkout, EditedTree(self.tree, edits)

    @contextmanager
    def workdir(self, edits, manifests):
        with tempfile.TemporaryDirectory() as folder:
            files = self.tree.files | {edit.path: edit.after for edit in edits}
            write_files(checkout := Path(folder, "checkout"), files)
            with installs_at(self._installs or Path(folder, "installs")).workdir(
                checkout, manifests
            ) as workdir:
                yield workdir

    def unstacked_versions(self, manifests, package):
        return None

    def candidate(self, changes, claims=None, origin=Origin.REWRITE):
        """A change is a file's new text, None, or a pair to replace. It claims Bandit's hits."""
        edits = []
        for path, change in changes.items():
            before = self.tree.read(path)
            if isinstance(change, tuple):
                assert change[0].encode() in before
                change = before.replace(*map(str.encode, change))
            edits.append(Edit(path, before, as_bytes(change)))
        if claims is None:
            claims = [
                claim(edit.path, hit.line, hit.weakness, hit.rule)
                for edit in edits
                for hit in scan_file(edit.path, edit.before or b"").hits
                if hit.severity is not Severity.LOW
            ]
        return Candidate(
            tuple(edits), tuple(claims), origin, keeps_behaviour=origin is Origin.REWRITE
        )

    def judge(self, changes, claims=None, origin=Origin.REWRITE, **options):
        return judge(self.candidate(changes, claims, origin), self, **options)


def installs_at(folder, base=None):
    def opener(root, setup):
        return open_sandbox(SandboxChoice.BUBBLEWRAP, root, toolchain_for(None), setup=setup)

    return Installs(folder, "this machine's", opener, base=base and (lambda: nullcontext(base)))


def as_bytes(text):
    return dedent(text).lstrip("\n").encode() if isinstance(text, str) else text


def write_files(folder, files):
    for path, content in files.items():
        if content is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(as_bytes(content))


def claim(path, line=1, weakness="eval", rule="some-rule"):
    return _finding(Kind.CODE, rule, weakness=weakness, location=Location(path, line, line))


def advisory(name, version, *fixed, path="requirements.txt"):
    package = Package("PyPI", name, version, fixed)
    return _finding(Kind.DEPENDENCY, "ADVISORY-1", package=package, location=Location(path))


def _finding(kind, rule, **fields):
    common = {"id": rule, "tool": "scanner", "scope": "", "title": rule}
    return Finding(kind=kind, rule=rule, severity=Severity.HIGH, **common, **fields)


def check(verdict, name):
    found = next(check for check in verdict.checks if check.name == name)
    return f"{found.result}: {found.detail}"


APP = """
    import ast

    def parse(text):
        return eval(text)

    def double(number):
        return number * 2
    """
FIX = {"app.py": ("eval(", "ast.literal_eval(")}
UNITTESTS = """
    import unittest
    import app

    class Parse(unittest.TestCase):
        def test_list(self):
            self.assertEqual(app.parse("[1]"), [1])

        def test_double(self):
            self.assertEqual(app.double(2), 4)
    """
PYTESTS = """
    import app

    def test_list():
        assert app.parse("[1]") == [1]

    def test_double():
        assert app.double(2) == 4
    """
