"""A tool's arguments are a record, from which come both its schema and its checks."""

import inspect
from typing import TypeVar

from msgspec import DecodeError, Struct, ValidationError, convert, json

from cypherfix_core.errors import CypherFixError
from cypherfix_core.llm.interface import ToolCall, ToolSpec

MAX_RESULT_CHARS = 20_000

A = TypeVar("A", bound=Struct)


class ToolError(CypherFixError):
    """A call did nothing. The message tells the model what to do instead."""


def describe(name: str, arguments: type[Struct]) -> ToolSpec:
    """The record's docstring is what the model reads about the tool."""
    _, components = json.schema_components([arguments])
    schema = components[arguments.__name__]
    parameters = {key: schema[key] for key in ("type", "properties", "required")}
    return ToolSpec(name, inspect.cleandoc(arguments.__doc__ or ""), parameters)


def read_arguments(call: ToolCall, arguments: type[A]) -> A:
    """Forgives what models often write: a number as text, and null for an option left out."""
    try:
        given = json.decode(call.arguments or "{}", type=dict[str, object])
        present = {name: value for name, value in given.items() if value is not None}
        if unknown := sorted(present.keys() - arguments.__struct_fields__):
            raise ValidationError(f"there is no parameter `{unknown[0]}`")
        return convert(present, arguments, strict=False)
    except (DecodeError, RecursionError, UnicodeError) as error:
        raise ToolError(
            f"The arguments are not valid: {error}. {call.name} takes one JSON object, with"
            f" {', '.join(arguments.__struct_fields__)}."
        ) from None


def shorten(text: str, most: int = MAX_RESULT_CHARS) -> str:
    """Keeps both ends, because a command says why it failed last. Mask the text first."""
    if len(text) <= most:
        return text
    kept = (most - 100) // 2
    gap = f"[{len(text) - 2 * kept} characters left out; ask for less to see them]"
    return f"{text[:kept]}\n{gap}\n{text[-kept:]}"
