"""A server that cuts the prompt is found out, and one that only counts oddly is not accused."""

import pytest

from cypherfix_core.llm.interface import Message, TruncationError
from tests.core.llm.talk import answering, prompt, talking
from tests.providers import Turn

FILE = "def total(cart):\n    return sum(item.price for item in cart)\n" * 50  # some 800 tokens


def reading(_seen):
    return Turn(calls=[("read", {"path": "cart.py"})])


def converse(gateway, turns):
    said = []
    for _ in range(turns):
        reply = gateway.model("a").ask(prompt(*said))
        said += [reply, answering(reply, FILE)]


def test_dropped_messages_stop_every_session_with_the_remedy():
    with talking(reading, "ollama") as (server, gateway):
        with pytest.raises(TruncationError, match=r"read 4,096 of .*OLLAMA_CONTEXT_LENGTH=32768"):
            converse(gateway, 12)
        assert [seen.tokens > 4096 for seen in server.seen[-2:]] == [False, True]
        server.seen.clear()
        with pytest.raises(TruncationError):
            gateway.model("b").ask(prompt())
    assert server.seen == []


def test_first_message_that_is_cut_is_noticed():
    with talking(reading, "ollama") as (_, gateway), pytest.raises(TruncationError):
        gateway.model("a").ask(prompt(Message(FILE * 9)))


def test_server_that_reads_everything_is_never_probed():
    with talking(reading) as (server, gateway):
        converse(gateway, 12)
    assert len(server.checks) == 1


@pytest.mark.parametrize(
    "counted",
    [
        pytest.param(lambda seen: 0, id="no usage"),
        pytest.param(lambda seen: 1, id="a placeholder"),
        pytest.param(lambda seen: len(seen.last) // 4, id="only what was not cached"),
        pytest.param(lambda seen: len(seen.everything.split()), id="a token for each word"),
        pytest.param(lambda seen: seen.tokens - 1000 * (seen.turn > 5), id="reasoning dropped"),
    ],
)
def test_odd_counts_raise_no_alarm_and_cost_few_probes(counted):
    with talking(reading) as (server, gateway):
        server.dialect.counted = counted
        converse(gateway, 12)
        probes = len(server.checks) - 1
        converse(gateway, 12)
    assert len(server.checks) - 1 == probes <= 6


def test_probe_fits_a_window_that_was_stated_rightly():
    with talking(reading, "ollama", variables={"CYPHERFIX_MODEL_WINDOW": "4096"}) as (
        server,
        gateway,
    ):
        cutting = server.dialect.counted
        server.dialect.counted = lambda seen: 300 if seen.turn else cutting(seen)
        converse(gateway, 5)
    assert 3000 < max(check.tokens for check in server.checks) < 4096
