"""What the tests of Python's tools share."""

import difflib

from codefix.packages.interface import Manifests
from codefix.packages.python.programs import FETCH_UV
from tests.codefix.packages.kit import advisory

WITH_UV = Manifests("uv", ".", (), fetch=FETCH_UV)


def upgraded(project, *about):
    """The summary of an upgrade that has to succeed."""
    proposal = project.upgrade(advisory("PyPI", *about))
    assert proposal.declined == (), proposal.declined[0].reason
    return proposal.summary


def declined(project, *about):
    proposal = project.upgrade(advisory("PyPI", *about))
    assert proposal.edits == ()
    return proposal.declined[0].reason


def changed_lines(before, after):
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0)
    return [line for line in list(lines)[2:] if not line.startswith("@@")]


def version_of(package):
    return f"python -c 'from importlib.metadata import version; print(version(\"{package}\"))'"
