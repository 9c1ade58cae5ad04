"""Tells whether the tests would run against the packages that a change upgrades."""

import msgspec
from packaging.utils import canonicalize_version

from codefix.gate.interface import BaseTests, Bench, Candidate, Outcome
from codefix.gate.pins import changed_pins
from codefix.gate.wording import listing
from cypherfix_core.records.changes import Origin
from cypherfix_core.records.findings import Kind
from sandbox.interface import Sandbox

_VERSIONS = """
import json, sys
from importlib.metadata import distributions
print(json.dumps({n: d.version for n in sys.argv[1:] for d in list(distributions(name=n))[:1]}))
"""


def untested_upgrade(candidate: Candidate, bench: Bench, base: BaseTests) -> str | None:
    """Why the tests could say nothing about the change's upgrades, if so."""
    pins = changed_pins(candidate.edits)
    if not pins:
        upgrades = any(claim.kind is Kind.DEPENDENCY for claim in candidate.claims)
        if upgrades or candidate.origin is Origin.UPGRADE:
            return "cannot tell that the tests would run against the upgraded package"
        return None
    with bench.sandboxed(candidate.edits) as sandbox:
        installed = _versions(sandbox, pins)
    for name, versions in pins.items():
        if not _is_among(installed.get(name), versions):
            has = f"{name} {installed[name]}" if name in installed else f"no {name}"
            return (
                f"the tests' Python has {has}, not the upgraded {listing(versions)}; name an "
                "environment that has it with `cypherfix repo add REPO --venv PATH`"
            )
    # Tests that fail on the base are left out, which would hide the very ones an upgrade breaks.
    if failing := base.named(Outcome.FAILED, Outcome.ERROR):
        with bench.sandboxed(()) as sandbox:
            if _versions(sandbox, pins) == installed:
                return (
                    f"the base ran with the upgraded {listing(pins)} too, so the upgrade may be "
                    f"what breaks {listing(sorted(failing))}"
                )
    return None


def _is_among(version: str | None, versions: list[str]) -> bool:
    return version is not None and canonicalize_version(version) in map(
        canonicalize_version, versions
    )


def _versions(sandbox: Sandbox, pins: dict[str, list[str]]) -> dict[str, str]:
    # Isolated, so that metadata lying in the checkout does not pass for an installed package.
    ran = sandbox.run(["python", "-I", "-c", _VERSIONS, *pins])
    try:
        return msgspec.json.decode(ran.output.strip().rpartition("\n")[2], type=dict[str, str])
    except msgspec.MsgspecError:
        return {}
