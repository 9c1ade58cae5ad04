"""Run a recipe on a few lines of code. `#!` at the end of a line puts a finding there."""

from textwrap import dedent

from codefix.recipes.catalog import propose
from cypherfix_core.records.findings import Finding, Kind, Location, Severity
from cypherfix_core.reports.scan import scan_file
from tests.trees import MemoryTree

PATH = "app/code.py"


def finding(weakness, line, end_line=0, *, path=PATH, tool="bandit"):
    return Finding(
        id=f"{tool}:{path}:{line}",
        kind=Kind.CODE,
        tool=tool,
        scope="",
        rule="rule",
        title="title",
        severity=Severity.HIGH,
        weakness=weakness,
        location=Location(path, line, end_line or line),
    )


def unmarked(code):
    return dedent(code).lstrip("\n").replace("  #!", "")


def called(function, *given):
    """A view in another file that calls the function, by default with what a visitor sends."""
    values = ", ".join(given or ["request.args['x']"])
    imports = f"from flask import request\nfrom app.code import {function}\n"
    return {"app/views.py": f"{imports}{function}({values})\n"}


def attempt(weakness, code, files=None):
    """Without a mark, the finding is on the last line."""
    lines = dedent(code).lstrip("\n").splitlines()
    marked = [number for number, line in enumerate(lines, 1) if "  #!" in line] or [len(lines)]
    tree = MemoryTree({PATH: unmarked(code), **(files or {})})
    return propose([finding(weakness, line) for line in marked], tree)


def fixed(weakness, code, files=None):
    """The rewritten code, in which Bandit must find neither that weakness nor a new one."""
    proposal = attempt(weakness, code, files)
    assert proposal.declined == ()
    [edit] = proposal.edits
    before, after = (scan_file(PATH, content) for content in (edit.before, edit.after))
    assert after.error is None
    assert [hit for hit in after.hits if hit.weakness == weakness] == []
    serious = {hit.rule for hit in after.hits if hit.severity.rank >= Severity.MEDIUM.rank}
    assert serious <= {hit.rule for hit in before.hits}
    return edit.after.decode()


def reason(weakness, code, files=None):
    proposal = attempt(weakness, code, files)
    assert (proposal.edits, proposal.fixed) == ((), ())
    return proposal.declined[0].reason


def load(code):
    namespace = {"__name__": "loaded"}
    exec(unmarked(code), namespace)
    return namespace
