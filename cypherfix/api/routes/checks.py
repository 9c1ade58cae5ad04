"""Running the gate on anyone's fix."""

import asyncio
import threading
from typing import Annotated

import anyio
from fastapi import APIRouter, Request
from pydantic import Field

from codefix.session.outside import Submission
from cypherfix.api import schemas
from cypherfix.api.access import InProject
from cypherfix.api.schemas import Body, Id, Reply
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.fixes import checking
from cypherfix.service.remediations.fields import Title
from cypherfix.service.remediations.selection import by_id
from cypherfix_core.errors import ConflictError
from sandbox.cancellation import CancelledError, cancelled_by
from sandbox.interface import SandboxChoice

CHECKS_AT_ONCE = 4

router = APIRouter(prefix=f"{schemas.PROJECT}/checks", tags=["checks"])

# Threads of their own, so that slow checks never take those that other requests need.
_threads = anyio.CapacityLimiter(CHECKS_AT_ONCE)


class GivenHarness(Body):
    name: Title = Field(description="Of its file, whose suffix gives its language")
    source: str = Field(max_length=checking.MAX_HARNESS_BYTES)
    ordinary: list[str] = Field(min_length=1, max_length=checking.MAX_ORDINARY_INPUTS)


class NewCheck(Body):
    """It needs `patch`, `branch` or a harness."""

    remediation_id: Id
    patch: Annotated[str, Field(max_length=checking.MAX_PATCH_BYTES)] | None = None
    branch: Title | None = None
    harness: GivenHarness | None = Field(None, description="The stored change's if absent")
    test_command: Title | None = None
    sandbox: SandboxChoice = SandboxChoice.AUTO


class Reproduction(Reply):
    reproduces: bool | None = Field(description="Null if no payload could be tried")
    tried: int
    worked: list[str]


class CheckResult(Reply):
    fixes: list[schemas.Fix] = Field(description="One, as in a campaign's dry run")
    reproduction: Reproduction | None = Field(description="Null unless a harness came alone")


@router.post("", response_model=CheckResult)
async def check_fix(context: InProject, body: NewCheck, request: Request) -> rows.Json:
    """Answers when the gate has run, and stores no change. Hanging up ends the work."""
    hung_up = threading.Event()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        hung_up.set()

    watching = asyncio.create_task(watch())
    try:
        return await anyio.to_thread.run_sync(_check, context, body, hung_up, limiter=_threads)
    finally:
        hung_up.set()
        watching.cancel()


def _check(context: Context, body: NewCheck, hung_up: threading.Event) -> rows.Json:
    given = body.harness
    submission = Submission(
        None if body.patch is None else body.patch.encode(),
        body.branch,
        (checking.read_harness(given.name, given.source.encode(), given.ordinary),)
        if given
        else (),
    )
    remediation = by_id(context, body.remediation_id).remediation
    try:
        with cancelled_by(hung_up):
            judged = checking.check(
                context, remediation, submission, body.sandbox, body.test_command
            )
    except CancelledError:
        raise ConflictError("the caller hung up") from None
    return checking.judged_row(context, judged)
