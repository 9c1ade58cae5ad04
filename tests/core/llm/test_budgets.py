import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from cypherfix.cli.views import spending
from cypherfix_core.errors import InputError
from cypherfix_core.llm.budgets import SHORTEST_REPLY, Budgets, Pricing, enforceable
from cypherfix_core.llm.endpoint import Endpoint, announce, settings_for
from cypherfix_core.llm.interface import BudgetError
from cypherfix_core.llm.routes import Credentials, Price, configure, configure_with
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, Budget, Usage
from cypherfix_core.settings import Settings
from tests.core.llm.talk import prompt, talking
from tests.providers import Turn

CLAUDE = configure_with("claude-sonnet-4-5", Credentials(api_key="unused"))
LONG = Turn("word " * 4000)

_calls = st.tuples(
    st.sampled_from("abc"), st.integers(1, 300_000), st.integers(1, 20_000), st.floats(0, 1)
)
_budgets = st.builds(Budget, st.floats(0, 5), st.none() | st.integers(0, 10**6))


@given(_budgets, _budgets, st.lists(_calls, max_size=12))
def test_concurrent_calls_all_end_and_exceed_no_budget(budget, session_budget, calls):
    pricing = Pricing(CLAUDE)
    budgets, spent = Budgets(pricing, budget, session_budget, {}), dict.fromkeys("abc", Usage())

    async def call(account, read, max_tokens, share):
        with suppress(BudgetError):
            async with budgets.reserved(account, read, max_tokens) as room:
                assert min(max_tokens, SHORTEST_REPLY) <= room <= max_tokens
                await asyncio.sleep(0)
                usage = pricing.usage(read, int(room * share), to_cache=read)
                budgets.charge(account, usage)
                spent[account] += usage

    async def together():
        await asyncio.wait_for(asyncio.gather(*(call(*each) for each in calls)), 20)

    asyncio.run(together())
    for used, limit in [
        (budgets.total, budget),
        *((own, session_budget) for own in spent.values()),
    ]:
        assert used.cost_usd <= limit.usd + 1e-9
        assert limit.tokens is None or used.tokens <= limit.tokens


def test_calls_wait_for_what_others_have_only_reserved():
    options = {"budget": Budget(25, tokens=4500)}  # the worst case of one call, and not of two
    with talking(lambda _: Turn("Done.", delay=0.02), **options) as (server, gateway):
        with ThreadPoolExecutor(8) as pool:
            replies = list(pool.map(lambda n: gateway.model(str(n)).ask(prompt()), range(8)))
        assert [reply.text for reply in replies] == ["Done."] * 8
        assert {seen.max_tokens for seen in server.seen} == {2000}


@pytest.mark.parametrize(
    ("options", "flag", "is_shared"),
    [
        ({"budget": Budget(0.1)}, "--budget-usd", True),
        ({"budget": Budget(25, tokens=5000)}, "--budget-tokens", True),
        ({"session_budget": Budget(0.1)}, "--session-budget-usd", False),
    ],
)
def test_small_budget_shortens_the_reply_and_then_names_what_to_raise_it_to(
    options, flag, is_shared
):
    with talking(lambda _: LONG, "anthropic", **options) as (server, gateway):
        usage = gateway.model("a").ask(prompt(max_tokens=8192)).usage
        with pytest.raises(BudgetError, match=f"raise {flag} to .* or more$") as refusal:
            gateway.model("a").ask(prompt(max_tokens=8192))
        assert refusal.value.is_shared == is_shared
        assert [SHORTEST_REPLY < seen.max_tokens < 8192 for seen in server.seen] == [True]
        (limit,) = options.values()
        assert usage.cost_usd <= limit.usd
        assert usage.tokens <= (limit.tokens or usage.tokens)
        if not is_shared:
            assert gateway.model("b").ask(prompt()).text

    needed = refusal.value.needed
    assert (f"{needed.tokens:,}" if needed.tokens else f"${needed.usd:.2f}") in str(refusal.value)
    raised = dict.fromkeys(options, needed) | {"spent": {"a": usage}}
    with talking(lambda _: LONG, "anthropic", **raised) as (server, gateway):
        gateway.model("a").ask(prompt(max_tokens=8192))  # the session starts again
        gateway.model("a").ask(prompt(max_tokens=8192))  # and gets past where it stopped


def test_spending_from_before_a_restart_counts():
    spent = {"a": Usage(cost_usd=2.999), "b": Usage(cost_usd=1)}
    with talking([Turn("Done.")], "anthropic", spent=spent) as (_, gateway):
        with pytest.raises(BudgetError, match=r"session's budget of \$3 "):
            gateway.model("a").ask(prompt())
        assert gateway.model("b").ask(prompt()).text == "Done."
        assert gateway.total().cost_usd > 3.999


def test_unpriced_model_has_five_million_tokens_in_all_until_the_user_sets_a_cap():
    spent = dict.fromkeys("abcde", Usage(input_tokens=999_700))
    with talking([], spent=spent) as (_, gateway):
        with pytest.raises(BudgetError, match=r"5,000,000 tokens.*--budget-tokens") as refusal:
            gateway.model("f").ask(prompt())
        assert refusal.value.is_shared
    with talking([Turn("Done.")], spent=spent, budget=Budget(25, 10**7)) as (_, gateway):
        assert gateway.model("a").ask(prompt()).text == "Done."


@pytest.mark.parametrize("tokens", [None, 1000])
@pytest.mark.parametrize("usd", [0, 0.01, 25])
def test_stated_dollars_are_refused_until_the_price_is_known(usd, tokens):
    unlisted, budget = replace(CLAUDE, model="unheard-of"), CAMPAIGN_BUDGET.changed(usd, tokens)
    with pytest.raises(InputError, match="CYPHERFIX_MODEL_PRICE"):
        enforceable(budget, Pricing(unlisted))
    for price in (Price(0, 0), Price(1, 2)):
        assert enforceable(budget, Pricing(replace(unlisted, price=price))) == budget


@pytest.mark.parametrize(
    ("price", "cost"),
    [(Price(0, 0), "$0.00"), (Price(1, 2), "$6.00"), (None, "price is not known")],
)
def test_a_model_that_is_declared_free_has_a_known_cost(price, cost):
    usage = Pricing(replace(CLAUDE, model="unheard-of", price=price)).usage(10**6, 10**6)
    assert spending(usage + usage).endswith(cost)


def test_self_hosted_model_has_no_cap(home):
    name = "openai_compat/own"
    announce(home, Endpoint(model="own", window=8000, key="key", address="http://127.0.0.1/v1"))
    pricing = Pricing(configure(name, settings_for(name, Settings(), home)))
    assert enforceable(CAMPAIGN_BUDGET, pricing).tokens is None


def test_stated_price_replaces_the_listed_one():
    pricing = Pricing(replace(CLAUDE, price=Price(1, 10)))
    assert pricing.usage(2_000_000, 100_000, from_cache=1_000_000).cost_usd == 3
