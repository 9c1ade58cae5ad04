"""Every route, through its real SDK, against a server with that provider's rules."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.llm.interface import Ending, Message, ModelError, WindowError
from cypherfix_core.llm.routes import Credentials, configure_with
from tests.core.llm.talk import QUICK, answering, prompt, talking
from tests.providers import ROUTES, Fault, Turn, serving
from tests.providers.local import LocalGateway, config_for

every_route = pytest.mark.parametrize("route", ROUTES)


@every_route
def test_reasoning_and_calls_are_streamed_and_replayed(route):
    calls = [("read", {"path": "a é.py"}), ("read", {"path": "b.py"})]
    script = [Turn("Let me look.", calls, reasoning="Two files matter. "), Turn("Done.")]
    with talking(script, route) as (server, gateway):
        model, streamed = gateway.model("a"), []
        first = model.ask(prompt(), streamed.append)
        second = model.ask(prompt(first, answering(first, text="Be brief.")))
    assert "".join(streamed) == "Two files matter. \n\nLet me look.\n\n"
    assert (first.text, first.reasoning) == ("Let me look.", "Two files matter. ")
    assert [(call.name, json.loads(call.arguments)) for call in first.calls] == calls
    assert (second.text, second.calls, second.ending) == ("Done.", (), Ending.COMPLETE)
    seen = server.seen[1]
    assert (seen.system, seen.tools, seen.first) == ("You fix code.", ["read"], "Fix app.py")
    assert (seen.turn, seen.last, seen.max_tokens) == (1, "contents\ncontents\nBe brief.", 2000)
    assert "Two files matter. " in seen.everything
    assert (second.usage.input_tokens, second.usage.output_tokens) == (seen.tokens, 2)
    assert (second.usage.cost_usd > 0) == model.facts.is_priced == (route != "openai_compat")


@every_route
def test_conversation_goes_on_after_any_odd_reply(route):
    script = [
        Turn(calls=[("read", '{"path": "a'), ("read", "[1]"), ("no such.tool", "")]),
        Turn(),
        Turn(" \n", [("read", {})]),
        Turn(reasoning="I wonder", ending="cut_off"),
        Turn("So", [("read", '{"pa')], ending="cut_off"),
        Turn(ending="refused"),
        Turn("Done."),
    ]
    turns = []
    with talking(script, route) as (server, gateway):
        for _ in script:
            reply = gateway.model("a").ask(prompt(*turns))
            turns += [reply, answering(reply, "", is_error=True)]
    replies = turns[::2]
    assert [call.arguments for call in replies[0].calls] == ['{"path": "a', "[1]", "{}"]
    assert replies[1].text == ""
    assert [reply.ending for reply in replies] == [turn.ending for turn in script]
    assert [seen.turn for seen in server.seen] == list(range(len(script)))


@every_route
def test_old_calls_are_replayed_when_no_tool_is_offered(route):
    with talking([Turn(calls=[("read", {})]), Turn("Summary")], route) as (server, gateway):
        first = gateway.model("a").ask(prompt())
        bare = replace(prompt(first, answering(first, "caf\udce9.py", "Sum up.")), tools=())
        assert gateway.model("a").ask(bare).text == "Summary"
    assert server.seen[1].results == ["caf?.py"]


@every_route
def test_passing_faults_are_retried_and_broken_streams_are_paid_for(route):
    broken = [Fault(midway=how) for how in ("drop", "end", "error")]
    script = [
        Fault(429, retry_after=0),
        Fault(500),
        Fault(504, "context deadline exceeded"),
        *broken,
        Turn("Done."),
    ]
    charges = []
    options = {"policy": replace(QUICK, attempts=7), "on_usage": lambda *c: charges.append(c)}
    with talking(script, route, **options) as (server, gateway):
        reply = gateway.model("a").ask(prompt())
    assert (reply.text, len(server.seen)) == ("Done.", 7)
    paid = [usage for account, usage in charges if account == "a"]
    assert [usage.input_tokens > 0 < usage.output_tokens for usage in paid] == [True] * 4
    assert paid[-1] == reply.usage


@every_route
def test_outage_is_an_error_after_our_attempts_and_none_of_the_sdks(route):
    with talking(lambda _: Fault(500, "On fire"), route) as (server, gateway):
        with pytest.raises(ModelError, match=r"attempt 3 \(500: On fire\); try again later"):
            gateway.model("a").ask(prompt())
        assert len(server.seen) == 3


@every_route
def test_silence_is_retried(route):
    script = [Fault(hang=True), Fault(midway="hang"), Turn("Done.")]
    with talking(script, route, policy=replace(QUICK, idle_seconds=0.4)) as (_, gateway):
        assert gateway.model("a").ask(prompt()).text == "Done."


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        ("openai", Fault(400, "Your input is too large.", "context_length_exceeded")),
        ("anthropic", Fault(400, "prompt is too long: 250000 tokens > 200000 maximum")),
        ("bedrock", Fault(400, "Input is too long for requested model.")),
        ("openrouter", Fault(400, "This endpoint's maximum context length is 8192 tokens.")),
        ("openai_compat", Fault(500, "Context size has been exceeded.")),
    ],
)
def test_overflow_is_a_window_error(route, fault):
    with talking([fault], route) as (_, gateway), pytest.raises(WindowError):
        gateway.model("a").ask(prompt())


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        ("openai", Fault(429, "You exceeded your current quota.", "insufficient_quota")),
        ("anthropic", Fault(400, "Your credit balance is too low to access the API.")),
        ("openrouter", Fault(402, "Insufficient credits")),
    ],
)
def test_lack_of_credit_is_not_retried(route, fault):
    with talking([fault], route) as (_, gateway), pytest.raises(ModelError, match="out of credit"):
        gateway.model("a").ask(prompt())


@every_route
def test_bad_key_and_unknown_model_fail_the_check_in_a_line_without_the_key(route):
    with serving([], route) as server:
        config = config_for(server)
        wrong = replace(config, credentials=replace(config.credentials, api_key="opensesame"))
        with pytest.raises(InputError, match="access was denied") as denied, LocalGateway(wrong):
            pass
        unknown = replace(config, model=f"{config.model}-x")
        with pytest.raises(InputError, match="no such model"), LocalGateway(unknown):
            pass
    assert config.route.key_variable in str(denied.value)
    assert "opensesame" not in str(denied.value)
    assert "\n" not in str(denied.value)


@every_route
def test_address_where_nothing_listens_fails_the_check(route):
    with serving([], route) as server:
        config = config_for(server)
    match = f"cannot connect.*{config.route.address_variable}"
    with pytest.raises(InputError, match=match), LocalGateway(config, policy=QUICK):
        pass


@every_route
def test_closing_an_account_hangs_up_and_charges_an_estimate(route):
    script, has_begun = [Fault(midway="hang"), Turn("Again.")], threading.Event()
    with talking(script, route) as (server, gateway), ThreadPoolExecutor() as pool:
        before = gateway.total()
        call = pool.submit(gateway.model("a").ask, prompt(), lambda _: has_begun.set())
        assert has_begun.wait(20)
        gateway.close_account("someone else")
        assert not call.done()
        gateway.close_account("a")
        assert gateway.total().input_tokens > before.input_tokens
        assert "stopped" in str(call.exception(20))
        assert server.hang_ups.acquire(timeout=20)
        assert gateway.model("a").ask(prompt()).text == "Again."


@every_route
def test_stop_ends_fifty_calls_that_have_no_answer_yet(route):
    with talking(lambda _: Fault(hang=True), route) as (server, gateway):
        with ThreadPoolExecutor(50) as pool:
            calls = [pool.submit(gateway.model(str(n)).ask, prompt()) for n in range(50)]
            while len(server.seen) < 50 and not any(call.done() for call in calls):
                time.sleep(0.01)
            gateway.stop()
        assert all("stopped" in str(call.exception()) for call in calls)
        if route != "bedrock":  # boto3 gives no hold on a connection until its answer begins
            assert all(server.hang_ups.acquire(timeout=20) for _ in calls)
        with pytest.raises(ModelError, match="stopped"):
            gateway.model("late").ask(prompt())


NEEDS_PROFILE = (
    "Invocation of model ID anthropic.claude-opus-4-7 with on-demand throughput isn't supported."
    " Retry your request with the ID or ARN of an inference profile that contains this model."
)
NEEDS_PARSER = (
    '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
)
NO_ACCESS = "You don't have access to the model with the specified model ID."
FILTERED = "The response was filtered due to the prompt triggering our content management policy."


@pytest.mark.parametrize(
    ("route", "fault", "told"),
    [
        ("ollama", Fault(400, "library/gemma3:latest does not support tools"), "cannot call tools"),
        (
            "openrouter",
            Fault(404, "No endpoints found that support tool use."),
            "cannot call tools",
        ),
        ("vllm", Fault(400, NEEDS_PARSER), "has tool calls turned off"),
        ("bedrock", Fault(400, NEEDS_PROFILE), "bedrock/us.ID$"),
        ("bedrock", Fault(403, NO_ACCESS), "the account may use this model$"),
        ("azure", Fault(400, FILTERED, "content_filter"), "content filter blocked"),
        ("openai", Fault(400, "max_output_tokens is invalid"), "CYPHERFIX_MODEL_REPLY_TOKENS$"),
        ("openai_compat", Fault(308, "Moved"), "redirects.*OPENAI_COMPAT_BASE_URL$"),
        ("openai_compat", Fault(404, "404 page not found"), "path in OPENAI_COMPAT_BASE_URL$"),
        ("openrouter", Fault(400, "Bad role", "upstream"), r"rejected \(400: Bad role\)$"),
        ("anthropic", Fault(400, "Something new"), r"rejected \(400: Something new\)$"),
    ],
)
def test_error_names_its_cause_and_guesses_none(route, fault, told):
    with talking([fault], route) as (_, gateway), pytest.raises(ModelError, match=told):
        gateway.model("a").ask(prompt())


@pytest.mark.parametrize("route", ["anthropic", "bedrock", "openrouter"])
def test_tools_system_and_the_end_of_the_conversation_are_marked_for_the_cache(route):
    with talking([Turn(calls=[("read", {})]), Turn("Done.")], route) as (server, gateway):
        first = gateway.model("a").ask(prompt())
        gateway.model("a").ask(prompt(first, answering(first)))
    request = json.loads(server.seen[1].everything)
    tools = request.get("tools") or request["toolConfig"]
    system = request.get("system") or request["messages"][0]
    end = {"cache": True} if "cache_control" in request else request["messages"][-1]
    assert ["cache" in str(part) for part in (tools, system, end)] == [True] * 3


def test_cached_tokens_cost_what_the_provider_asks():
    with talking([Turn("One."), Turn("Two.")], "anthropic") as (_, gateway):
        first = gateway.model("a").ask(prompt())
        usage = gateway.model("a").ask(prompt(first, Message("More."))).usage
    fresh = usage.input_tokens - usage.cached_tokens
    assert usage.cached_tokens == usage.input_tokens // 2
    dollars = fresh * 5 + usage.cached_tokens * 0.5 + usage.output_tokens * 25
    assert usage.cost_usd == pytest.approx(dollars / 1e6)
    assert gateway.facts.context_window == 1_000_000


def test_openrouter_is_believed_about_what_it_charged():
    with talking([Turn("Done.")], "openrouter") as (_, gateway):
        usage = gateway.model("a").ask(prompt()).usage
    assert usage.cost_usd == pytest.approx(usage.tokens / 1e6)


def test_bedrock_takes_a_bearer_token():
    with serving([Turn("Done.")], "bedrock") as server:
        config = configure_with(server.model, Credentials(api_key=server.key, base_url=server.url))
        with LocalGateway(config) as gateway:
            assert gateway.model("a").ask(prompt()).text == "Done."


def test_openai_key_is_not_sent_to_a_compatible_server(monkeypatch):
    with serving([]) as server:
        monkeypatch.setenv("OPENAI_API_KEY", server.key)
        config = configure_with(server.model, Credentials(base_url=f"{server.url}/v1"))
        with pytest.raises(InputError, match="provided: none"), LocalGateway(config):
            pass
