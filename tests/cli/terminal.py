"""Runs the installed `cypherfix` command, as a user would."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

PROGRAM = str(Path(sys.executable).with_name("cypherfix"))


def cypherfix(*arguments, status=0, **options):
    command = [PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def answer(*arguments, **options):
    return json.loads(cypherfix(*arguments, "--json", **options).stdout)


def home_with(folder, database):
    """The environment of a new home that holds only a copy of this file."""
    folder.mkdir()
    shutil.copy(database, folder / "cypherfix.db")
    return os.environ | {"CYPHERFIX_HOME": str(folder)}


def start(*arguments, output=None, complaints=subprocess.DEVNULL):
    """In a process group of its own, as a shell starts it. Long output needs a file."""
    return subprocess.Popen(
        [PROGRAM, *map(str, arguments)],
        stdout=output or subprocess.PIPE,
        stderr=complaints if output else subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def until(condition, seconds=120):
    """Asks less often as the wait grows, since asking takes time from what is awaited."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "it never happened"
        time.sleep(min(0.05 + waited / 20, 0.2))
    return result


def processes(command_starts):
    """Those of this test, known by the state folder in their environment or arguments."""
    home = os.environ["CYPHERFIX_HOME"]
    return [
        process
        for process in psutil.process_iter(["cmdline", "environ"])
        if process.pid != os.getpid()
        and (line := " ".join(process.info["cmdline"] or [])).startswith(command_starts)
        and (home in line or (process.info["environ"] or {}).get("CYPHERFIX_HOME") == home)
    ]
