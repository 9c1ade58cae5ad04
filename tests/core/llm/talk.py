"""A short conversation with a stand-in."""

from contextlib import contextmanager

from cypherfix_core.llm.interface import Message, Prompt, ToolResult, ToolSpec
from cypherfix_core.llm.retries import RetryPolicy
from tests.providers import serving
from tests.providers.local import LocalGateway, config_for

QUICK = RetryPolicy(first_pause=0.002, attempts=3)
READ = ToolSpec(
    "read", "Reads a file.", {"type": "object", "properties": {"path": {"type": "string"}}}
)


def prompt(*turns, max_tokens=2000):
    return Prompt("You fix code.", (READ,), (Message("Fix app.py"), *turns), max_tokens)


def answering(reply, result="contents", text="", is_error=False):
    return Message(text, tuple(ToolResult(call, result, is_error) for call in reply.calls))


@contextmanager
def talking(script, route="openai_compat", model=None, policy=QUICK, variables=(), **options):
    with (
        serving(script, route, model) as server,
        LocalGateway(config_for(server, **dict(variables)), policy=policy, **options) as gateway,
    ):
        yield server, gateway
