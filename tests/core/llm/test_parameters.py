"""The reply limit and the sampling: chosen for the model, set by the user, or learned."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.llm.interface import ModelError
from tests.core.llm.talk import prompt, talking
from tests.providers import Fault, Turn

SAMPLING = {"CYPHERFIX_MODEL_TEMPERATURE": "0.6", "CYPHERFIX_MODEL_TOP_P": ".95"}


def done(_seen):
    return Turn("Done.")


def ask(gateway, account="a"):
    return gateway.model(account).ask(prompt(max_tokens=gateway.facts.reply_tokens))


def sampling(seen):
    request = json.loads(seen.everything)
    request = request.get("inferenceConfig", request)
    return request.get("temperature"), request.get("top_p")


@pytest.mark.parametrize(
    ("route", "model", "limit", "temperature"),
    [
        ("openai", "gpt-4.1", 16_384, 0),
        ("openai", "gpt-6.1-sol", 32_000, None),
        ("openai", "newer-than-any-list", 8192, None),
        ("bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", 16_384, 0),
        ("anthropic", "claude-opus-4-7", 16_384, None),
        ("bedrock", "qwen.qwen3-32b-v1:0", 8000, None),
        ("openrouter", "google/gemini-2.5-pro", 32_000, None),
        ("openai_compat", "qwen3", 8192, None),
    ],
)
def test_model_that_may_reason_has_room_and_is_not_greedy(route, model, limit, temperature):
    with talking(done, route, model) as (server, gateway):
        ask(gateway)
    assert (server.seen[0].max_tokens, sampling(server.seen[0])) == (limit, (temperature, None))
    assert server.refusals == []


def test_user_sets_both():
    variables = SAMPLING | {"CYPHERFIX_MODEL_REPLY_TOKENS": "12000"}
    with talking(done, variables=variables) as (server, gateway):
        ask(gateway)
    assert (server.seen[0].max_tokens, sampling(server.seen[0])) == (12_000, (0.6, 0.95))


def test_reply_limit_must_leave_room_for_a_prompt():
    variables = {"CYPHERFIX_MODEL_REPLY_TOKENS": "30000"}
    with pytest.raises(InputError, match="32,768"), talking(done, variables=variables):
        pass


def test_refused_parameters_are_learned_by_the_check():
    with talking(done, "azure", "production", variables=SAMPLING) as (server, gateway):
        assert len(server.refusals) == 3
        ask(gateway)
    assert len(server.refusals) == 3
    assert (server.seen[0].max_tokens, sampling(server.seen[0])) == (8192, (None, None))


@pytest.mark.parametrize(
    ("route", "model", "limit"),
    [
        ("bedrock", "amazon.nova-pro-v1:0", 10_000),
        ("anthropic", "claude-3-haiku-20240307", 4096),
        ("openai_compat", "gpt-4-turbo", 4096),
    ],
)
def test_models_own_limit_is_learned_once_for_every_session(route, model, limit):
    with talking(done, route, model) as (server, gateway), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda account: ask(gateway, account), "abcd"))
        assert 1 <= len(server.refusals) <= 4  # those that were in flight together
        server.refusals.clear()
        ask(gateway, "later")
    assert ([seen.max_tokens for seen in server.seen], server.refusals) == ([limit] * 5, [])


@pytest.mark.parametrize(
    "words",
    [
        "Invalid max_tokens value, the valid range of max_tokens is [1, 4096] (request 5000-ab)",
        "`max_tokens` must be less than or equal to `4096`, the maximum value for `max_tokens` is"
        " less than the `context_window` for this model",
        "max_tokens must be at most 4,096.",
    ],
)
def test_limit_is_read_from_any_wording(words):
    with talking([Fault(400, words), Turn("Done.")]) as (server, gateway):
        ask(gateway)
    assert [seen.max_tokens for seen in server.seen] == [8192, 4096]


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        ("openai_compat", Fault(400, "max_tokens is invalid")),
        (
            "openai_compat",
            Fault(
                400, "'max_tokens' is too large: 8192. This model's maximum context length is 6000"
            ),
        ),
        (
            "openrouter",
            Fault(402, "This request requires more credits, or fewer max_tokens. Can afford 2625."),
        ),
    ],
)
def test_refusal_that_is_not_of_the_models_limit_teaches_nothing(route, fault):
    with talking([fault, Turn("Done.")], route) as (server, gateway):
        with pytest.raises(ModelError):
            ask(gateway)
        ask(gateway)
    assert server.seen[1].max_tokens == server.seen[0].max_tokens
