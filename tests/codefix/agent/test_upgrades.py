"""What a model is asked, and not asked, about a vulnerable package."""

import json

from cypherfix_core.records.campaigns import Outcome
from tests.codefix.agent.scenes import Scene, bash, calls, write
from tests.providers import Turn
from tests.repositories import blob, make_repository

# MarkupSafe 2.1 dropped `soft_unicode`.
LABELS = "from markupsafe import soft_unicode\n\nlabel = soft_unicode\n"
LABELS_TEST = """import unittest

import labels


class Labels(unittest.TestCase):
    def test_number(self):
        self.assertEqual(labels.label(1), "1")
"""


def project(folder, *fixed):
    files = {"labels.py": LABELS, "test_labels.py": LABELS_TEST}
    repository = make_repository(
        folder / "shop", files | {"requirements.txt": "markupsafe==2.0.1\n"}
    )
    advisory = {"id": "PYSEC-0000-1", "fix_versions": fixed, "description": ""}
    package = {"name": "markupsafe", "version": "2.0.1", "vulns": [advisory]}
    (report := folder / "audit.json").write_text(json.dumps({"dependencies": [package]}))
    return repository, report


def test_model_adapts_the_code_to_an_upgrade_that_breaks_it(
    user, tmp_path, monkeypatch, bubblewrap
):
    repository, report = project(tmp_path, "2.1.5")
    adapt = write("labels.py", LABELS.replace("soft_unicode", "soft_str"))
    ask = bash("python -c 'import markupsafe; print(markupsafe.__version__)'")
    script = [calls(("github_read", {"file_path": "labels.py"}), adapt, ask), *[Turn("Done.")] * 2]

    with Scene(user, repository, script, monkeypatch, reports=[report]) as scene:
        fix = scene.fix(sandbox=bubblewrap)

    assert "cannot import name 'soft_unicode'" in scene.seen[0].first
    assert "2.1.5" in scene.seen[1].last
    assert blob(repository, fix.branch, "requirements.txt") == b"markupsafe==2.1.5\n"
    results = {check.name: check.result for check in fix.verdict.checks}
    assert (results["rescan"], results["tests"]) == ("passed", "passed")


def test_no_model_is_paid_when_no_version_is_fixed(user, tmp_path, monkeypatch):
    repository, report = project(tmp_path)

    with Scene(user, repository, [], monkeypatch, reports=[report]) as scene:
        fix = scene.fix()

    assert (fix.outcome, scene.seen) == (Outcome.SKIPPED, [])
    assert fix.reason.startswith("needs a person: the advisory names no fixed version")
