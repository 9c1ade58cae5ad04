import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

import actors  # noqa: F401  # Ray's settings come before Ray

# isort: split
import ray

from actors.calls import spawn
from actors.cluster import local_cluster
from actors.model import ModelActor, RemoteModel, hosted_model
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.llm.interface import BudgetError, ModelError, WindowError
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, SESSION_BUDGET, Budget, Usage
from cypherfix_core.waiting import reporting_waits
from tests.cli.terminal import until
from tests.core.llm.talk import answering, prompt
from tests.providers import Fault, Turn, serving
from tests.providers.local import config_for


@pytest.fixture(scope="module")
def cluster():
    with local_cluster():
        yield


def test_sessions_side_loads_no_sdk():
    code = "import sys, actors.model; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "pydantic_ai", "openai", "anthropic", "boto3"} & set(loaded)


@pytest.mark.parametrize(
    ("status", "what"), [(429, "the model's rate limit"), (503, "a retry of the model")]
)
def test_caller_learns_why_the_actor_holds_its_call_back(cluster, status, what):
    reports, is_seen = [], threading.Event()

    def script(_seen):
        return Turn("Done.") if is_seen.is_set() else Fault(status, retry_after=4)

    def report(wait):
        reports.append(wait)
        is_seen.set()

    with (
        serving(script) as server,
        hosted_model(config_for(server), CAMPAIGN_BUDGET) as (model, _),
        reporting_waits(report),
    ):
        assert model.ask(prompt()).text == "Done."

    assert (reports[0], reports[-1]) == (what, "")


def test_hosted_model_serves_many_threads_and_keeps_our_errors(cluster):
    everyone = threading.Barrier(16, timeout=60)

    def script(seen):
        if seen.turn:
            return Fault(400, "Too long", "context_length_exceeded")
        everyone.wait()
        return Turn("Let me look at it.", [("read", {})])

    def ask(_):
        streamed = []
        return model.ask(prompt(), streamed.append), streamed

    budget = Budget(25, tokens=100_000)
    with serving(script) as server, hosted_model(config_for(server), budget) as (model, total):
        with ThreadPoolExecutor(16) as pool:
            replies, streams = zip(*pool.map(ask, range(16)), strict=True)
        assert {"".join(streamed).strip() for streamed in streams} == {"Let me look at it."}
        with pytest.raises(WindowError):
            model.ask(prompt(replies[0], answering(replies[0])))
        with pytest.raises(BudgetError, match="--budget-tokens") as refusal:
            model.ask(prompt(replies[0], answering(replies[0], "x" * 100_000)))
        assert refusal.value.is_shared
    assert total().tokens > sum(reply.usage.tokens for reply in replies)

    def refusal_now():  # "the call was stopped", until the kill has arrived
        with pytest.raises(CypherFixError) as refusal:
            model.ask(prompt())
        return str(refusal.value)

    until(lambda: "the model's actor died" in refusal_now(), seconds=30)


def test_bad_key_is_an_input_error(cluster):
    with serving([]) as server:
        config = config_for(server)
        wrong = replace(config, credentials=replace(config.credentials, api_key="wrong"))
        with pytest.raises(InputError, match="denied"), hosted_model(wrong, CAMPAIGN_BUDGET):
            pass


def test_calls_given_up_are_dropped_and_reported_to_the_owner(cluster):
    class Owner:
        def spending(self):
            return {}

        def __init__(self):
            self.accounts = {}

        def spent(self, account, usage):
            self.accounts[account] = self.accounts.get(account, Usage()) + usage

        def ledger(self):
            return self.accounts

    owner, has_begun = spawn(Owner, name="owner"), threading.Event()
    with serving(lambda _: Fault(midway="hang")) as server, ThreadPoolExecutor() as pool:
        arguments = (config_for(server), CAMPAIGN_BUDGET, SESSION_BUDGET, owner)
        actor = spawn(ModelActor, *arguments, name="model", threads=1000)
        facts = ray.get(actor.check.remote())

        with pytest.raises(ZeroDivisionError):
            RemoteModel(actor, facts, "careless").ask(prompt(), lambda _: 1 / 0)
        assert server.hang_ups.acquire(timeout=20)

        call = pool.submit(RemoteModel(actor, facts, "a").ask, prompt(), lambda _: has_begun.set())
        assert has_begun.wait(20)
        ray.get(actor.close_account.remote("a"))
        ledger = ray.get(owner.ledger.remote())
        assert isinstance(call.exception(20), ModelError)
        assert server.hang_ups.acquire(timeout=20)
    assert ledger["a"].output_tokens > 0 < ledger["careless"].output_tokens
    assert sum(ledger.values(), Usage()) == ray.get(actor.total.remote())
