"""One fix session's decisions: a recipe first, then the agent, and a person's word on each edit.

Whatever touches files or runs code is left to its worker, so that this imports little.
"""

from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from codefix.agent.interface import AgentWorker, Briefing
from codefix.agent.loop import Agent, HarnessWriter, Reviser
from codefix.session.approval import Approval, UnansweredError
from codefix.session.jobs import Job
from codefix.session.reporter import EventLog, Reporter
from cypherfix_core.events import Phase
from cypherfix_core.llm.interface import Model
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import Outcome, SessionOutcome
from cypherfix_core.records.changes import Change
from cypherfix_core.waiting import reporting_waits


class Attempt(Struct, frozen=True):
    """What came of the try that needs no model: a recipe, or a model's earlier change."""

    result: Change | SessionOutcome
    needs_person: bool = False  # for whatever it left undone
    # Of its change, or else of an upgrade that broke the tests, which a model may adapt code to.
    blocks: tuple[Block, ...] = ()
    wants_harness: bool = False  # it is a recipe's draft, which could be attacked and has not been

    @property
    def is_final(self) -> bool:
        result = self.result
        if isinstance(result, Change):
            return not result.left_open or self.needs_person
        return result.outcome is Outcome.NO_FIX or (self.needs_person and result.verdict is None)


class Worker(AgentWorker, Protocol):
    """A `SessionWorker`, which may be in another process."""

    def start(self, job: Job) -> tuple[tuple[str, ...], SessionOutcome | None]:
        """Checks the base out. Gives the values to mask, and why there is nothing to try, if so."""

    def attempt(self) -> Attempt:
        """Its change has been through the gate, so that nobody is asked about a bad one."""

    def start_agent(self, earlier: Change | SessionOutcome) -> Briefing:
        """Readies the agent's files and tools, with any change that it is to go on from."""

    def start_harness_writer(self) -> Briefing:
        """Readies tools that change no file. The next `attempt` runs what they store."""


def run_session(
    job: Job, worker: Worker, log: EventLog, model: Model | None
) -> Change | SessionOutcome:
    reporter = Reporter(job.remediation.id, log, ())
    if any(finding.package for finding in job.findings):
        reporter.report_wait("")  # it has had its wait for the other upgrades
    reporter.enter(Phase.CLONING_REPO, f"checking out {job.base.branch}")
    reporter.secrets, outcome = worker.start(job)
    try:
        with reporting_waits(reporter.report_wait):  # for the model; a worker reports its own
            return outcome or _fix(job, worker, reporter, model)
    except UnansweredError as error:
        return SessionOutcome(Outcome.STOPPED, str(error))


def _fix(
    job: Job, worker: Worker, reporter: Reporter, model: Model | None
) -> Change | SessionOutcome:
    approval = Approval(reporter, of_each_edit=job.asks_each_edit)
    doing = "applying the model's earlier change" if job.earlier else "trying a recipe"
    reporter.enter(Phase.IMPLEMENTING_FIX, doing)
    first = worker.attempt()
    if model and job.feedback:
        if isinstance(first.result, SessionOutcome) and first.result.outcome is Outcome.NO_FIX:
            return first.result
        reporter.enter(Phase.EXPLORING_CODEBASE, "reading the feedback")
        return Reviser(model, worker, worker.start_agent(first.result), approval, reporter).run()
    if model and job.may_ask_for_harness and first.wants_harness and first.is_final:
        reporter.enter(Phase.EXPLORING_CODEBASE, "asking for a harness, to attack the recipe's fix")
        its_own = Reporter(reporter.id, reporter.log, reporter.secrets)  # both hear all guidance
        HarnessWriter(model, worker, worker.start_harness_writer(), approval, its_own).run()
        first = worker.attempt()
    if isinstance(first.result, Change):
        rejection = approval.rejection(first.blocks)
        result = replace(rejection, diff=first.result.diff) if rejection else first.result
        first = Attempt(result, first.needs_person)
    if model is None or first.is_final:
        return first.result

    reporter.enter(Phase.EXPLORING_CODEBASE, "reading the code")
    if rejection := approval.rejection(first.blocks):
        return rejection
    second = Agent(model, worker, worker.start_agent(first.result), approval, reporter).run()
    gave_up = isinstance(second, SessionOutcome) and second.outcome is not Outcome.STOPPED
    return first.result if isinstance(first.result, Change) and gave_up else second
