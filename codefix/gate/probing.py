"""Puts the probe into a sandbox, and reads what it recorded."""

import shutil
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from codefix.gate.interface import Outcome, Suite
from codefix.gate.places import Watch
from codefix.gate.runs import Run, worst_outcomes
from sandbox.interface import CHECKOUT, SCRATCH, Ran, Sandbox

FOLDER = SCRATCH / "cypherfix"


class _Event(Struct, frozen=True, tag_field="event", tag=lambda name: name[1:].lower()):
    process: str


class _Opened(_Event, frozen=True):
    """A test framework began its run."""


class _Ended(_Event, frozen=True):
    test: str
    outcome: Outcome


class _Reached(_Event, frozen=True):
    test: str | None
    place: int


class _Copy(_Event, frozen=True):
    module: str
    path: str


def install(sandbox: Sandbox, suite: Suite, watch: Watch) -> dict[str, str]:
    """Gives the environment that turns the probe on. No repository code may have run yet."""
    folder = sandbox.scratch / FOLDER.name
    source = Path(__file__).with_name("probe")
    shutil.copytree(source, folder / "cypherfix_probe", ignore=shutil.ignore_patterns("*.pyc"))
    plan = {"checkout": str(CHECKOUT), "places": watch.places, "modules": watch.modules}
    (folder / "plan.json").write_bytes(msgspec.json.encode(plan))
    (folder / "sitecustomize.py").write_text(
        f"from cypherfix_probe.start import start\nstart({str(FOLDER)!r})\n"
    )
    path = [FOLDER, *(CHECKOUT / root for root in suite.import_roots)]
    # A fixed hash seed keeps the names of tests that are generated from sets the same.
    return {"PYTHONPATH": ":".join(map(str, path)), "PYTHONHASHSEED": "0"}


def read(sandbox: Sandbox, ran: Ran, watch: Watch) -> Run:
    journal = sandbox.collect(FOLDER / "journal") or b""
    decoder = msgspec.json.Decoder[Any](_Opened | _Ended | _Reached | _Copy)
    try:
        events = decoder.decode_lines(journal[: journal.rfind(b"\n") + 1])
    except (msgspec.MsgspecError, UnicodeDecodeError):
        return Run(ran)
    if not any(isinstance(event, _Opened | _Ended) for event in events):
        return Run(ran, copies=_copies(events))
    ended = [event for event in events if isinstance(event, _Ended)]
    outcomes = worst_outcomes((event.test, event.outcome) for event in ended)
    passed = {name for name, outcome in outcomes.items() if outcome is Outcome.PASSED}
    passing_processes = {event.process for event in ended if event.test in passed}
    on_import = {number for number, place in enumerate(watch.places) if place.runs_on_import}
    executed = {
        event.place
        for event in events
        if isinstance(event, _Reached)
        and (
            event.test in passed
            or (event.place in on_import and event.process in passing_processes)
        )
    }
    places = frozenset(place for number, place in enumerate(watch.places) if number in executed)
    return Run(ran, outcomes, places, _copies(events))


def _copies(events: list[_Event]) -> dict[str, str]:
    return {event.module: event.path for event in events if isinstance(event, _Copy)}
