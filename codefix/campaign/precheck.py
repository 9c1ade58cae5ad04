"""Takes a repository's sessions as far as they go without a sandbox, before any of them starts."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from codefix.campaign.dispatcher import new_job, places_of_secrets
from codefix.git.base import Base
from codefix.git.checkout import Checkout, check_out
from codefix.git.mirror import Mirror
from codefix.packages.upgrading import is_upgrade, preview_upgrade
from codefix.recipes.catalog import propose
from codefix.session.jobs import Job
from codefix.session.precheck import before_fixing, find_again, needs_person, without_edits
from codefix.workspace.work_folder import work_folder
from cypherfix_core.home import Home
from cypherfix_core.masking import mask
from cypherfix_core.records.campaigns import Fix, SessionOutcome
from cypherfix_core.records.options import FixOptions
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.reported_secrets import secrets_at
from cypherfix_core.store import Store
from cypherfix_core.weaknesses import Weakness

RESULTS_KEPT = 256  # a campaign's estimate and its plan ask the same


class Prechecked(Struct, frozen=True):
    base: Base
    settled: list[Fix]  # their sessions would end so
    for_model: list[str]  # the remediations that recipes decline, and a model may fix


class Prechecker:
    def __init__(self, store: Store, secrets: tuple[str, ...], options: FixOptions) -> None:
        self._store = store
        self._secrets = secrets
        self._options = options
        self._secrets_at = places_of_secrets(store.findings.open())
        self._with_change = set(store.changes.all())  # what becomes of it takes a session

    def check(self, base: Base, remediations: Iterable[Remediation]) -> Prechecked:
        """The base must be in this machine's mirror."""
        jobs = tuple(
            new_job(self._store.findings, one, base, self._secrets_at[one.repository])
            for one in remediations
            if one.repository == base.repository.name and one.id not in self._with_change
        )
        attempts = _attempts(self._store.home, jobs, self._secrets) if jobs else ()
        result = Prechecked(base, [], [])
        with_model = {j.remediation.id for j in jobs if self._options.has_model_for(j.remediation)}
        for fix, is_final in attempts:
            if is_final or fix.remediation_id not in with_model:
                result.settled.append(fix)
            else:
                result.for_model.append(fix.remediation_id)
        return result


@lru_cache(RESULTS_KEPT)
def _attempts(
    home: Home, jobs: tuple[Job, ...], secrets: tuple[str, ...]
) -> list[tuple[Fix, bool]]:
    """Those that make no change, each with whether a model would do no better."""
    base, attempts = jobs[0].base, []
    with (
        work_folder(home.work) as work,
        check_out(Mirror(home.mirrors, base.repository), base.commit, work) as tree,
    ):
        secrets += secrets_at(jobs[0].secrets_at, tree)
        for job in jobs:
            with suppress(Exception):  # its session meets the same error, and alone fails of it
                if found := _outcome(job, tree):
                    outcome, is_final = found
                    reason, hint = mask(outcome.reason, secrets), mask(outcome.hint, secrets)
                    masked = replace(outcome, reason=reason, hint=hint)
                    attempts.append((masked.as_fix(job.remediation.id), is_final))
    return attempts


def _outcome(job: Job, tree: Checkout) -> tuple[SessionOutcome, bool] | None:
    findings = find_again(job, tree, tree.apply)
    if outcome := before_fixing(job, tree, findings):
        return outcome, True
    if not findings or findings[0].weakness == Weakness.UNPINNED_ACTION:  # that asks the forge
        return None
    proposal = (preview_upgrade if all(map(is_upgrade, findings)) else propose)(findings, tree)
    if proposal is None or proposal.edits:
        return None
    return without_edits(job, tree, findings, proposal), needs_person(proposal)
