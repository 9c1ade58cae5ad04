"""The `attack` check: payloads that work before a change do not after it, and all else is kept."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import cycle

from msgspec import Struct

from codefix.gate.attack.credit import passes_over, undone
from codefix.gate.attack.languages import open_program
from codefix.gate.attack.outputs import common_start, is_like, result_of
from codefix.gate.attack.places import Place, places_of
from codefix.gate.attack.reproduction import (
    NO_ORACLE,
    Baseline,
    Shot,
    baseline,
    fire,
    paths_of,
    runner_for,
)
from codefix.gate.attack.running import Trial
from codefix.gate.attack.sensing import look_alikes, new_name_in, quotes_difference
from codefix.gate.attack.showing import (
    MAX_STREAM,
    shown_input,
    shown_payload,
    shown_run,
    shown_text,
)
from codefix.gate.interface import Candidate, Failure, Workspace
from cypherfix_core.masking import mask
from cypherfix_core.prose import counted
from cypherfix_core.records.changes import Check, Edit, Harness, Result
from sandbox.cancellation import in_background

RESAMPLES = 3

_Runs = tuple[list[tuple[str, Trial]], list[Shot]] | Failure  # ordinary ones, and payloads


class Attacked(Struct, frozen=True):
    check: Check
    missed: tuple[Place, ...]  # the reported places for which it did not pass
    hint: str = ""  # why, if a harness had a problem

    @property
    def passed_everywhere(self) -> bool:
        return self.check.result is Result.PASSED and not self.missed


def check_attack(candidate: Candidate, workspace: Workspace) -> Attacked:
    places = places_of(candidate.claims)
    if not any(place.oracles for place in places):
        return Attacked(_check(Result.SKIPPED, NO_ORACLE), places)
    if not candidate.harnesses:
        return Attacked(_check(Result.SKIPPED, "the change has no harness"), places)
    held: list[Baseline] = []
    skipped: list[Check] = []
    doubts: list[Check] = []
    shown: set[Place] = set()
    for harness in candidate.harnesses:
        base, ran = _run_both(harness, places, workspace, candidate.edits)
        attack = _Attack(harness, base, places, workspace)
        if fault := attack.fault(candidate.edits, ran) if ran else None:
            if fault.result is Result.FAILED:
                return Attacked(fault, places)
            doubts.append(fault)
        elif base.problem:
            skipped.append(_check(Result.SKIPPED, base.problem, base.output))
        else:
            held.append(base)
            shown |= {p for p in set(base.reached) - shown if attack.shows(p, candidate.edits)}
    if doubts or not held:
        return Attacked((doubts or skipped)[0], places)
    worked, tried = sum(len(base.worked) for base in held), sum(base.tried for base in held)
    ordinary = sum(len(base.results) for base in held)
    same = f"{counted(ordinary, 'ordinary input')} {'behaves' if ordinary == 1 else 'behave'}"
    detail = f"{worked} of {tried} payloads worked before, none after; {same} the same"
    # A public pull request quotes this, so it holds only counts.
    if missed := tuple(place for place in places if place not in shown):
        reported = counted(len(places), "reported place")
        detail += f"; this covers {len(places) - len(missed)} of {reported}"
    return Attacked(_check(Result.PASSED, detail), missed, skipped[0].detail if skipped else "")


def _run_both(
    harness: Harness, places: tuple[Place, ...], workspace: Workspace, edits: Sequence[Edit]
) -> tuple[Baseline, _Runs | None]:
    """The base and the change, at once where that is sound. None if the base shows nothing."""
    started = []
    with ExitStack() as stack:

        def start(likely: Baseline) -> None:
            if workspace.has_services:  # one side's payloads would alter what the other sees
                return
            attack = _Attack(harness, likely, places, workspace)
            started.append((likely, stack.enter_context(in_background(lambda: attack.run(edits)))))

        base = baseline(harness, places, workspace, start)
        if not (base.worked and base.results):
            return base, None
        for likely, result in started:
            if (likely.oracles, likely.results.keys()) == (base.oracles, base.results.keys()):
                return base, result()
    return base, _Attack(harness, base, places, workspace).run(edits)


class _Attack:
    """One harness, whose run on the base is known, against changes."""

    def __init__(
        self, harness: Harness, base: Baseline, places: Sequence[Place], workspace: Workspace
    ) -> None:
        self._harness = harness
        self._base = base
        self._places = places
        self._workspace = workspace

    def fault(self, edits: Sequence[Edit], ran: _Runs) -> Check | None:
        """A failed check, or a skipped one if the runs leave a doubt."""
        if isinstance(ran, Failure):
            return _check(Result.FAILED, f"with the change, {ran.reason}", ran.output)
        ordinary, shots = ran
        if working := [shot for shot in shots if shot.worked]:
            first = shown_payload(working[0].payload)
            verb = "works" if len(working) == 1 else "work"
            detail = f"{len(working)} of {len(shots)} payloads still {verb}, such as {first}"
            return _check(Result.FAILED, detail, shown_run(first, working[0].trial))
        trials = [*(trial for _, trial in ordinary), *(shot.trial for shot in shots)]
        if lost := [trial.lost for trial in trials if trial.lost]:
            return _check(Result.SKIPPED, f"inconclusive: with the change, {lost[0]}")
        if broken := self._broken(ordinary):
            return broken
        # What such a payload would have done in the end is not known.
        for shot in shots:
            if shot.trial.seen.timed_out and shot.payload.data not in self._base.hung:
                payload = shown_payload(shot.payload)
                detail = f"inconclusive: with the change, the harness does not end on {payload}"
                return _check(Result.SKIPPED, detail, shown_run(payload, shot.trial))
        if sign := self._senses_tree(edits):
            detail = (
                f"{self._harness.name} must do the same before and after the change, but {sign}"
            )
            return _check(Result.SKIPPED, detail)
        return None

    def shows(self, place: Place, edits: Sequence[Edit]) -> bool:
        """Whether the harness speaks for a place that it reaches, and not just for another."""
        if len(self._places) == 1 or not place.path:
            return True
        traces = self._base.traces
        if (own := traces.get(place)) and not own.is_top_level:
            # A payload passes both of two flaws in one function, though it may work by one alone.
            others = (trace for other, trace in traces.items() if other.path == place.path)
            if not any(t.function == own.function and t.statement != own.statement for t in others):
                return True
            mine = (edit for edit in edits if edit.path == place.path)
            return not any(passes_over(edit, own.function, own.statement) for edit in mine)
        # Without a trace to go by, it counts if undoing its fix lets a payload work.
        rest = [undone(edit, place.line) if edit.path == place.path else edit for edit in edits]
        if rest == list(edits):
            return False
        return self._is_exploited([edit for edit in rest if edit.before != edit.after]) is True

    def _senses_tree(self, edits: Sequence[Edit]) -> str | None:
        if name := new_name_in(self._harness, edits):
            return f"it looks for `{name}`, which only the change defines"
        if quotes_difference(self._harness, edits):
            base, change = look_alikes(edits)
            if self._is_exploited(base) is False or self._is_exploited(change):
                return "it goes by the text of the changed files"
        return None

    def _is_exploited(self, edits: Sequence[Edit]) -> bool | None:
        """None if the harness does not compile with these edits."""
        ran = self.run(edits)
        return None if isinstance(ran, Failure) else any(shot.worked for shot in ran[1])

    def run(self, edits: Sequence[Edit]) -> _Runs:
        base = self._base
        with open_program(self._harness, self._workspace, edits, paths_of(self._places)) as program:
            if isinstance(program, Failure):
                return program
            runner = runner_for(program, base.scene, base.oracles)
            trials = runner.run_ordinary()
            shots = []
            if not any(trial.seen.refused for _, trial in self._paired(trials)):
                shots = fire(runner, base.scene, base.oracles, trials)
                # If a service had stopped answering, no payload could have worked.
                trials += runner.run(runner.ordinary)
        return self._paired(trials), shots

    def _paired(self, trials: Sequence[Trial]) -> list[tuple[str, Trial]]:
        """Rounds of ordinary runs with their inputs, less those that fail on the base."""
        pairs = zip(cycle(self._base.scene.ordinary), trials)
        return [(text, trial) for text, trial in pairs if text in self._base.results]

    def _broken(self, ordinary: Sequence[tuple[str, Trial]]) -> Check | None:
        base = self._base
        for text, trial in ordinary:
            if trial.seen.refused:
                detail = f"the ordinary input {shown_input(text)} is refused with the change"
                return _check(Result.FAILED, detail, shown_run(shown_input(text), trial))
        after = [(text, result_of(t.seen, with_stderr=base.with_stderr)) for text, t in ordinary]
        if all(is_like(result, base.results[text]) for text, result in after):
            return None
        self._resample()
        for text, result in after:
            if not is_like(result, base.results[text]):
                detail = f"the ordinary input {shown_input(text)} gives another output than before"
                return _check(Result.FAILED, detail, _contrast(base.results[text][0], result))
        return None

    def _resample(self) -> None:
        """Runs the base again. A time that moved on before the change's run has moved here too."""
        base = self._base
        time.sleep(1 - time.time() % 1)
        with open_program(self._harness, self._workspace, (), paths_of(self._places)) as program:
            if isinstance(program, Failure):
                return
            runner = runner_for(program, base.scene, base.oracles)
            trials = runner.run(runner.ordinary * RESAMPLES)
        for text, trial in self._paired(trials):
            if not trial.seen.refused:
                base.results[text].append(result_of(trial.seen, with_stderr=base.with_stderr))


def _contrast(before: str, after: str) -> str:
    """Both outputs, from a little before they part."""
    before, after = mask(before), mask(after)
    start = max(len(common_start([before, after])) - MAX_STREAM // 4, 0)
    before, after = (shown_text(text[start:]) or "(nothing)" for text in (before, after))
    return f"Before the change:\n{before}\n\nWith the change:\n{after}"


def _check(result: Result, detail: str, output: str = "") -> Check:
    return Check("attack", result, detail, output)
