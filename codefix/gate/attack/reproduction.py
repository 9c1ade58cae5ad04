"""Runs a harness on the base: which payloads work, and which places they reach."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from codefix.gate.attack.commands import command_problem
from codefix.gate.attack.interface import Oracle, Payload, Program, Reproduction, Scene
from codefix.gate.attack.languages import open_program
from codefix.gate.attack.oracles import shell
from codefix.gate.attack.outputs import is_like, result_of, without_empties
from codefix.gate.attack.places import Place, is_requested, places_of
from codefix.gate.attack.running import SEEN, HarnessRunner, Input, Trial
from codefix.gate.attack.showing import shown_input, shown_payload, shown_run
from codefix.gate.attack.tracing import Trace, traced
from codefix.gate.interface import Failure, Workspace
from cypherfix_core.masking import mask
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Harness
from cypherfix_core.records.findings import Finding

NO_ORACLE = "CypherFix has no payloads for this kind of weakness"

_LETTERS = "bfgjkqvwxz"  # they spell nothing that a filter looks for
_PORTS = range(20_000, 30_000)  # below those that the system hands out


class Shot(Struct, frozen=True):
    """One payload's run."""

    oracle: Oracle
    payload: Payload
    trial: Trial
    worked: bool


class Baseline(Struct, frozen=True):
    """What a harness does on the base. It is not yet masked."""

    scene: Scene
    oracles: tuple[Oracle, ...] = ()  # of the places that it runs
    results: dict[str, list[str]] = {}  # of each ordinary input that succeeds, run by run
    with_stderr: bool = False  # whether that is part of a result
    tried: int = 0
    worked: tuple[Shot, ...] = ()
    reached: tuple[Place, ...] = ()
    traces: dict[Place, Trace] = {}
    hung: tuple[bytes, ...] = ()  # the payloads that neither worked nor ended
    problem: str = ""  # why it can verify no change
    output: str = ""


# Is told the scene, oracles and ordinary inputs that a base will likely have, before its payloads.
Forecast = Callable[[Baseline], object]


def reproduce(harness: Harness, findings: Sequence[Finding], workspace: Workspace) -> Reproduction:
    """The findings' lines must be those of the workspace's tree."""
    if not workspace.has_sandbox:
        return Reproduction(problem="without a sandbox, no repository code is run")
    places = places_of(findings)
    base = baseline(harness, places, workspace)
    reached = tuple(id for place in base.reached for id in place.findings)
    problem = base.problem
    if not problem and not reached:
        problem = f"payloads worked, but none of them reached {listed(places)}"
    return Reproduction(
        base.tried,
        tuple(mask(shown_payload(shot.payload)) for shot in base.worked),
        reached,
        tuple(finding.id for finding in findings if finding.id not in reached),
        mask(problem),
        mask(base.output),
    )


def baseline(
    harness: Harness,
    places: tuple[Place, ...],
    workspace: Workspace,
    forecast: Forecast = lambda likely: None,
) -> Baseline:
    known = workspace.baselines
    if not isinstance(base := known.get((harness, places)), Baseline):
        base = known[harness, places] = _run_base(harness, places, workspace, forecast)
    return base


def paths_of(places: Iterable[Place]) -> list[str]:
    return list(dict.fromkeys(place.path for place in places if place.path))


def runner_for(program: Program, scene: Scene, oracles: Iterable[Oracle]) -> HarnessRunner:
    return HarnessRunner(program, scene, listens=any(one.uses_listener for one in oracles))


def fire(
    runner: HarnessRunner, scene: Scene, oracles: Iterable[Oracle], ordinary: Sequence[Trial]
) -> list[Shot]:
    """Runs the oracles' payloads. `ordinary` are runs on the same tree."""
    usual = [trial.seen for trial in ordinary if not trial.seen.refused]

    def run(batch: Sequence[tuple[Oracle, Payload]]) -> list[Shot]:
        trials = runner.attack([payload for _, payload in batch])
        return [
            Shot(oracle, payload, trial, not trial.lost and payload.worked(trial.seen, usual))
            for (oracle, payload), trial in zip(batch, trials, strict=True)
        ]

    payloads = [(oracle, payload) for oracle in oracles for payload in oracle.payloads(scene)]
    shots = run([pair for pair in payloads if not pair[1].is_timed])
    for pair in (pair for pair in payloads if pair[1].is_timed):
        [shot] = run([pair])
        shots += run([pair]) if shot.worked else [shot]
        if shots[-1].worked:
            break
    return shots


def _run_base(
    harness: Harness, places: tuple[Place, ...], workspace: Workspace, forecast: Forecast
) -> Baseline:
    ordinary = tuple(dict.fromkeys(harness.ordinary))
    scene = Scene(ordinary, _letters(10), _letters(16), secrets.choice(_PORTS))
    if not _oracles_of(places):
        return Baseline(scene, problem=NO_ORACLE)
    if not ordinary:
        return Baseline(scene, problem=f"{harness.name} comes with no ordinary input")
    edits, traces = traced([place for place in places if place.oracles], workspace.tree)
    with open_program(harness, workspace, edits, paths_of(places)) as program:
        base = _observe(program, harness, scene, places, traces, forecast)
    if base.results or not edits:
        return base
    # The traces may be what broke it.
    with open_program(harness, workspace, (), paths_of(places)) as program:
        return _observe(program, harness, scene, places, {})


def _observe(
    program: Program | Failure,
    harness: Harness,
    scene: Scene,
    places: Sequence[Place],
    traces: dict[Place, Trace],
    forecast: Forecast = lambda likely: None,
) -> Baseline:
    if isinstance(program, Failure):
        return Baseline(scene, problem=program.reason, output=program.output)
    runner = runner_for(program, scene, _oracles_of(places))
    first = runner.run_ordinary()
    if all(trial.seen.refused for trial in first):
        base = _refusing(Baseline(scene), scene.ordinary[0], first[0])
        return replace(base, problem="; ".join([base.problem, *program.missing]))

    def passes(place: Place, trial: Trial) -> bool:
        if place in traces:
            return traces[place].name in trial.traces
        return bool(place.path) or is_requested(place, harness.source, is_alone=len(places) == 1)

    accepted = [text for text, t in zip(scene.ordinary, first, strict=True) if not t.seen.refused]
    forecast(
        Baseline(scene, _oracles_entered(places, passes, first), {text: [] for text in accepted})
    )
    shots = fire(runner, scene, _oracles_of(places), first)
    oracles = _oracles_entered(places, passes, [*first, *(shot.trial for shot in shots)])
    shots = [shot for shot in shots if shot.oracle in oracles]
    worked = tuple(shot for shot in shots if shot.worked)
    reached = tuple(
        place
        for place in places
        if any(shot.oracle in place.oracles and passes(place, shot.trial) for shot in worked)
    )
    exercised = [p for p in reached if p in traces and any(passes(p, trial) for trial in first)]
    stubs = [(place, stub) for place in exercised for stub in traces[place].stubs]
    # The second ordinary runs come last, so that they differ wherever time alone matters.
    *stubbed, second = _run_ordinary(runner, [*({SEEN / stub: b""} for _, stub in stubs), {}])
    runs = dict(zip(scene.ordinary, zip(first, second, strict=True), strict=True))
    with_stderr = _needs_stderr(first, worked)
    base = Baseline(
        scene,
        oracles,
        {
            text: [result_of(trial.seen, with_stderr=with_stderr) for trial in pair]
            for text, pair in runs.items()
            if not any(trial.seen.refused for trial in pair)
        },
        with_stderr,
        len(shots),
        worked,
        reached,
        traces,
        tuple(s.payload.data for s in shots if s.trial.seen.timed_out and not s.worked),
        output="\n".join(shown_run(shown_input(text), pair[0]) for text, pair in runs.items()),
    )
    for text, pair in runs.items():
        if refused := [trial for trial in pair if trial.seen.refused]:
            return _refusing(base, text, refused[0])
    if lost := [shot.trial.lost for shot in shots if shot.trial.lost and not worked]:
        return replace(base, tried=0, problem=f"the payloads could not run on the base: {lost[0]}")
    if not worked:
        examples = (shown_run(shown_payload(shot.payload), shot.trial) for shot in shots[:2])
        problem = f"none of {len(shots)} payloads worked on the base"
        return replace(base, problem=problem, output="\n".join([base.output, *examples]))
    by_stub = list(zip(stubs, stubbed, strict=True))
    removed = {place: [one for (at, _), one in by_stub if at == place] for place in reached}
    shown = tuple(place for place in reached if not _hides_result(base, removed[place]))
    if reached and not shown:
        problem = (
            f"{harness.name} prints nothing of what {listed(reached)} does with an ordinary input, "
            "so a removed feature would go unseen; print the result, for an input that has one"
        )
        return replace(base, problem=problem)
    by_shell = {shot.payload.data for shot in worked if shot.oracle is shell.ORACLE}
    broken = command_problem(runner, scene, by_shell, first) if by_shell else None
    return replace(base, reached=shown, problem=broken or "")


def _oracles_entered(
    places: Sequence[Place], passes: Callable[[Place, Trial], bool], trials: Sequence[Trial]
) -> tuple[Oracle, ...]:
    """A harness for one weakness is not judged by the payloads for another place's."""
    entered = [place for place in places if any(passes(place, trial) for trial in trials)]
    return _oracles_of(entered) or _oracles_of(places)


def _needs_stderr(ordinary: Sequence[Trial], worked: Sequence[Shot]) -> bool:
    """Whether the result goes to stderr, as a log line does. Else that holds only diagnostics."""
    usual = [trial.seen for trial in ordinary if not trial.seen.refused]
    return not any(seen.stdout.strip() for seen in usual) or (
        bool(worked)
        and not any(s.payload.worked(replace(s.trial.seen, stderr=""), usual) for s in worked)
    )


def _hides_result(base: Baseline, stubbed: Sequence[Sequence[Trial]]) -> bool:
    """`stubbed` has the ordinary inputs' runs for each way of removing the feature at one place."""

    def is_usual(text: str, trial: Trial) -> bool:
        result, samples = result_of(trial.seen, with_stderr=base.with_stderr), base.results[text]
        return not trial.seen.refused and (
            is_like(result, samples)
            or is_like(without_empties(result), list(map(without_empties, samples)))
        )

    if not any(any(samples) for samples in base.results.values()):
        return True
    if not stubbed:
        return all(is_usual(text, shot.trial) for text in base.results for shot in base.worked)
    return any(all(map(is_usual, base.scene.ordinary, runs)) for runs in stubbed)


def _run_ordinary(
    runner: HarnessRunner, variants: Sequence[dict[PurePosixPath, bytes]]
) -> list[list[Trial]]:
    """Runs the ordinary inputs once with each set of files."""
    inputs = [Input(one.data, files) for files in variants for one in runner.ordinary]
    trials = iter(runner.run(inputs))
    return [[next(trials) for _ in runner.ordinary] for _ in variants]


def _refusing(base: Baseline, text: str, trial: Trial) -> Baseline:
    why = f": {trial.lost}" if trial.lost else ""
    problem = f"the ordinary input {shown_input(text)} fails on the base{why}"
    return replace(base, problem=problem, output=shown_run(shown_input(text), trial))


def _oracles_of(places: Iterable[Place]) -> tuple[Oracle, ...]:
    return tuple(dict.fromkeys(oracle for place in places for oracle in place.oracles))


def _letters(count: int) -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(count))
