"""Many small repositories that only a model can fix, and the scripted model that fixes them."""

import re

from tests.codefix.agent.scenes import bash, calls, edit, harness, read, write
from tests.providers import Turn
from tests.repositories import make_repository

MODULE = '''"""Keeps the records of kind {n}."""

import pickle


def dump_{n}(record):
    return pickle.dumps(record)


def load_{n}(blob):
    return pickle.loads(blob)
'''
TEST = """import unittest

from app import kind_{n}


class Records(unittest.TestCase):
    def test_round_trip(self):
        self.assertEqual(kind_{n}.load_{n}(kind_{n}.dump_{n}([{n}])), [{n}])
"""
PROOF = """import contextlib
import os
import unittest

from app import kind_{n}


class Untrusted(unittest.TestCase):
    def test_record_runs_no_code(self):
        with contextlib.suppress(ValueError):
            kind_{n}.load_{n}(b"cos\\nmkdir\\n(Vplanted_{n}\\ntR.")
        self.assertFalse(os.path.exists("planted_{n}"))
"""
HARNESS = """import json
import os

from app.kind_{n} import dump_{n}, load_{n}

blob = open(os.environ["CYPHERFIX_INPUT"], "rb").read()
print(load_{n}(dump_{n}(json.loads(blob)) if blob.startswith(b"[") else blob))
"""


def make_fleet_repository(folder, modules):
    """One medium finding in each module."""
    files = {"app/__init__.py": "", "tests/__init__.py": ""}
    for n in range(modules):
        files |= {f"app/kind_{n}.py": MODULE.format(n=n), f"tests/test_{n}.py": TEST.format(n=n)}
    return make_repository(folder, files)


def ten_turns(n):
    module, proof = f"app/kind_{n}.py", f"tests/test_{n}_untrusted.py"
    return [
        read(module),
        ("github_find_references", {"symbol": f"load_{n}"}),
        ("github_grep", {"pattern": f"dump_{n}\\b", "output_mode": "content"}),
        harness(HARNESS.format(n=n), f"[{n}]"),
        edit(module, "import pickle", "import json"),
        edit(module, "pickle.dumps(record)", "json.dumps(record).encode()"),
        edit(module, "pickle.loads", "json.loads"),
        write(proof, PROOF.format(n=n)),
        bash(f"python -m unittest {proof}"),
    ]


def module_of(seen):
    return int(re.search(r"app/kind_(\d+)\.py", seen.first)[1])


def model(delay=0.0, calls_a_turn=1):
    """With one call a turn, a fix takes ten turns."""

    def script(seen):
        due = ten_turns(module_of(seen))[seen.turn * calls_a_turn :][:calls_a_turn]
        if due:
            return calls(*due, text="The next step is this.", delay=delay)
        return Turn("Records are stored as JSON, which cannot run code.", delay=delay)

    return script
