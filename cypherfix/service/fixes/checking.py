"""Checks anyone's fix in this process. Only a reproduction is stored, for the rank."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from codefix.campaign.dispatcher import new_job, places_of_secrets
from codefix.gate.attack.languages import SUFFIXES
from codefix.session.outside import Judged, Submission, check_outside
from codefix.workspace.config import NodeConfig
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.fixes.planning import known_secrets, prove_sandbox
from cypherfix.service.setup.repositories import fetch, for_testing
from cypherfix_core.errors import ConflictError, InputError
from cypherfix_core.records.changes import Harness
from cypherfix_core.records.remediations import Remediation
from sandbox.interface import SandboxChoice

MAX_PATCH_BYTES = 8 * 2**20
MAX_HARNESS_BYTES = 256 * 2**10  # of its source, and of its ordinary inputs together
MAX_ORDINARY_INPUTS = 20


def check(
    context: Context,
    remediation: Remediation,
    submission: Submission,
    sandbox: str,
    test_command: str | None,
) -> Judged:
    repository = context.store.repositories.all().get(remediation.repository or "")
    if repository is None:
        raise ConflictError(
            f"{remediation.id}: is in none of the project's repositories;"
            " triage it again, naming one"
        )
    if not submission.harnesses and (staged := context.store.changes.all().get(remediation.id)):
        submission = replace(submission, harnesses=staged.change.harnesses)
    _validate(submission, sandbox)
    repository = for_testing(repository, test_command)
    chosen = prove_sandbox(context, sandbox, [repository])
    secrets_at = places_of_secrets(context.store.findings.open())[repository.name]
    job = new_job(context.store.findings, remediation, fetch(context, repository), secrets_at)
    config = NodeConfig(context.home.mirrors, context.work, chosen, known_secrets(context, None))
    judged = check_outside(job, submission, config, context.settings.forge, context.tell)
    verdict, tried = judged.fix.verdict, judged.reproduction
    if (tried and tried.reproduces) or (verdict and verdict.reproduced):
        context.store.remediations.note_reproduced(remediation.id)
    return judged


def _validate(submission: Submission, sandbox: str) -> None:
    if submission.patch is not None and submission.branch is not None:
        raise InputError("give a patch or a branch, not both")
    if len(submission.patch or b"") > MAX_PATCH_BYTES:
        raise InputError(f"the patch is larger than {MAX_PATCH_BYTES >> 20} MiB; give a branch")
    if submission.branch is not None and not (
        submission.branch.isprintable() and submission.branch
    ):
        raise InputError(f"{submission.branch!r}: not a branch's name")
    if not submission.has_change and not submission.harnesses:
        raise InputError("say what to check: a patch, a branch or a harness")
    if not submission.has_change and sandbox == SandboxChoice.NONE:
        raise InputError("a harness runs only in a sandbox; choose one")


def from_files(
    patch: str | None, branch: str | None, harness: str | None, ordinary: Sequence[str]
) -> Submission:
    """`-` is standard input."""
    if harness is None and ordinary:
        raise InputError("ordinary inputs are for a harness; give its file too")
    harnesses = () if harness is None else (read_harness(harness, _read(harness), ordinary),)
    return Submission(None if patch is None else _read(patch), branch, harnesses)


def _read(path: str) -> bytes:
    if "\n" in path or "\0" in path:
        raise InputError("a patch or a harness is given by its file's path, not by its text")
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            return file.read(MAX_PATCH_BYTES + 1)  # enough to tell that it is too large
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None


def read_harness(name: str, content: bytes, ordinary: Sequence[str]) -> Harness:
    path = Path(name)
    if path.suffix.lower() not in SUFFIXES or not name.isprintable():
        raise InputError(f"{name}: a harness's name must end in one of {', '.join(SUFFIXES)}")
    if not 0 < len(ordinary) <= MAX_ORDINARY_INPUTS:
        raise InputError(
            f"{name}: needs 1 to {MAX_ORDINARY_INPUTS} inputs that legitimate users send;"
            " give them with --ordinary"
        )
    try:
        if max(len(content), len("".join(ordinary).encode())) > MAX_HARNESS_BYTES:
            most = f"{MAX_HARNESS_BYTES >> 10} KiB"
            raise InputError(f"{name}: it, or its ordinary inputs, are larger than {most}")
        source = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise InputError(f"{name}: it and its ordinary inputs must be text in UTF-8") from None
    if not source.strip():
        raise InputError(f"{name}: is empty")
    return Harness(path.name, source.replace("\r\n", "\n"), tuple(ordinary))


def judged_row(context: Context, judged: Judged) -> rows.Json:
    """In the shape of a campaign, so that one script reads both."""
    found = judged.reproduction
    return rows.no_campaign_row() | {
        "fixes": rows.fix_rows(context, [judged.fix]),
        "reproduction": found
        and {"reproduces": found.reproduces, "tried": found.tried, "worked": found.worked},
    }
