import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cypherfix_core.llm.interface import ModelError
from cypherfix_core.llm.retries import RetryPolicy
from tests.core.llm.talk import prompt, talking
from tests.providers import Fault, Turn


def test_retry_after_holds_back_every_account():
    arrivals = []

    def script(_seen):
        arrivals.append(time.monotonic())
        return Fault(429, retry_after=2) if len(arrivals) == 1 else Turn("Done.")

    with talking(script) as (_, gateway), ThreadPoolExecutor() as pool:
        limited = pool.submit(gateway.model("a").ask, prompt())
        while not arrivals:
            time.sleep(0.01)
        time.sleep(1)  # for the refusal to reach the gateway
        assert gateway.model("b").ask(prompt()).text == limited.result().text == "Done."
    assert min(arrivals[1:]) >= arrivals[0] + 2


def test_wait_of_an_hour_is_reported_and_not_sat_out():
    with talking([Fault(429, retry_after=3600), Turn("Done.")]) as (_, gateway):
        with pytest.raises(ModelError, match="try again in 3600 s"):
            gateway.model("a").ask(prompt())
        assert gateway.model("b").ask(prompt()).text == "Done."


def test_call_that_is_backing_off_can_be_stopped():
    with talking([Fault(429, retry_after=200)]) as (server, gateway), ThreadPoolExecutor() as pool:
        call = pool.submit(gateway.model("a").ask, prompt())
        while not server.seen:
            time.sleep(0.01)
        gateway.close_account("a")
        assert "stopped" in str(call.exception(20))


def test_pauses_double_up_to_a_limit():
    assert [RetryPolicy().pause(n) for n in (1, 2, 3, 7, 5000)] == [0.5, 1, 2, 30, 30]
