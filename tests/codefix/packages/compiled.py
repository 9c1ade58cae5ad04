"""What the tests of Go, Maven and Cargo share."""

import shutil
from difflib import ndiff

from codefix.gate.interface import Candidate
from codefix.gate.suites.detection import detect_suites
from codefix.gate.verdict import judge
from codefix.source.folders import Folder
from tests.codefix.gate.bench import Bench, as_bytes
from tests.components import require
from tests.trees import MemoryTree


def installs_for(program, tmp_path_factory):
    for needed in ("bwrap", program):
        require(shutil.which(needed), f"{needed} is not installed")
    return tmp_path_factory.mktemp("installs")


def folder_of(files, path="."):
    return Folder(MemoryTree({name: as_bytes(text) for name, text in files.items()}), path)


def changed_lines(proposal, path):
    assert not proposal.declined, proposal.declined
    [edit] = (edit for edit in proposal.edits if edit.path == path)
    lines = ndiff(*(text.decode().splitlines() for text in (edit.before, edit.after)))
    return sorted(line[0] + line[1:].strip() for line in lines if line[0] in "+-")


def refusal(proposal):
    assert proposal.edits == ()
    [declined] = proposal.declined
    return declined.reason


def through_the_gate(files, installs, proposal, finding):
    """The verdict on an upgrade, and each test's outcome before it."""
    bench = Bench(files, installs=installs)
    verdict = judge(Candidate(proposal.edits, (finding,), proposal.origin), bench)
    return verdict, outcomes_of(bench)


def outcomes_of(bench):
    base = bench.base_tests(detect_suites(bench.tree, (), None)[0])
    assert base.problem is None, base.problem
    return base.outcomes
