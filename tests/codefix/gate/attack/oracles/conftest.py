import pickle
import shutil
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from msgspec.structs import replace

from codefix.gate.attack.interface import (
    ORDINARY_FILE,
    ORDINARY_TEXT,
    ROOT,
    RUN_FOLDER,
    Observation,
    Scene,
)
from sandbox.selection import open_sandbox
from sandbox.toolchain import find_toolchain

NODE = """
def node(source):
    ran = subprocess.run(["node", "-p", f"const x = process.argv[1].slice(1); {source}", "_" + x])
    assert not ran.returncode
    return ""
"""


@pytest.fixture
def attack(bubblewrap, tmp_path):
    """Gives, for each little program, the payloads that work against it."""
    shutil.copy(Path(__file__).with_name("driver.py"), tmp_path)

    def attack(oracle, ordinary, programs, setup=""):
        scene = Scene(tuple(ordinary), "kqzvbwxj", "wzzkqgfvbbjxqkvw", 23456)
        payloads = oracle.payloads(scene)
        always = {ORDINARY_FILE: ORDINARY_TEXT.encode(), scene.canary_file: scene.canary.encode()}
        inputs = [(text.encode(), {}) for text in ordinary]
        inputs += [(d, p.files) for p in payloads for d in (p.data, p.control) if d is not None]
        inputs = [(d, {str(k): v for k, v in (always | files).items()}) for d, files in inputs]
        is_timed = any(payload.is_timed for payload in payloads)
        names = {"ROOT": str(ROOT), "RUN_FOLDER": str(RUN_FOLDER), "TIMED": is_timed}
        job = NODE + dedent(setup), programs, names, scene.port, inputs
        (tmp_path / "job").write_bytes(pickle.dumps(job))
        with open_sandbox(bubblewrap, tmp_path, find_toolchain(Path(sys.prefix))) as sandbox:
            ran = sandbox.run(["python", "driver.py"])
        assert not ran.failed, ran.output

        found = {}
        results = pickle.loads((tmp_path / "results").read_bytes())
        for program, rows in zip(programs, results, strict=True):
            runs = (Observation(*row) for row in rows)
            usual = [next(runs) for _ in ordinary]
            assert not any(run.refused for run in usual), (program, usual)
            found[program] = [
                payload.label or payload.data
                for payload, seen in zip(payloads, runs, strict=False)
                if payload.worked(
                    replace(seen, control=next(runs) if payload.control else None), usual
                )
            ]
        return found

    return attack


@pytest.fixture
def tells_apart(attack):
    """Some payload works against each wrong program, and none against a right one."""

    def tells_apart(oracle, ordinary, *, wrong, right, setup=""):
        found = attack(oracle, ordinary, [*wrong, *right], setup)
        missed = [program for program in wrong if not found[program]]
        blamed = {program: found[program] for program in right if found[program]}
        assert not missed and not blamed, f"missed: {missed}\nblamed: {blamed}"  # noqa: PT018

    return tells_apart
