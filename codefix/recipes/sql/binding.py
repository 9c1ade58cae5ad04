"""Choose placeholders, and hand the values to the call beside any that it already passes."""

import ast
import re
from collections.abc import Sequence

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name
from codefix.recipes.python.source import Splice
from codefix.recipes.python.spelling import spell
from codefix.recipes.sql.drivers import Driver
from codefix.recipes.sql.statement import Statement


def keys(driver: Driver, statement: Statement, given: ast.expr | None) -> list[str]:
    """A name for each new parameter, or none if they go by position."""
    present = statement.placeholders
    if given is None and present:
        raise UnsureError("the statement has placeholders, but the call passes no values")
    if isinstance(given, ast.Tuple | ast.List):
        unpacked = any(isinstance(item, ast.Starred) for item in given.elts)
        if unpacked or not driver.positional or present != [driver.positional] * len(given.elts):
            raise UnsureError("the call's parameters do not match its placeholders one to one")
    elif given is not None and not (isinstance(given, ast.Dict) and driver.named):
        raise UnsureError("the call's parameters are built elsewhere; add the new ones there")
    if driver.positional and not isinstance(given, ast.Dict):
        return []
    taken = set(re.findall(r"\w+", " ".join([*present, ast.unparse(given) if given else ""])))
    chosen: list[str] = []
    for slot in statement.slots:
        value = slot.hole.value
        if isinstance(value, ast.Call) and isinstance(value.func, ast.Name) and value.args:
            value = value.args[0]  # `str(name)` is about the name
        base = re.sub(r"[^A-Za-z0-9_]|^[\d_]+", "", last_name(value)) or "value"
        key, number = driver.key_prefix + base, 1
        while key in taken or key in chosen:
            number += 1
            key = f"{driver.key_prefix}{base}_{number}"
        chosen.append(key)
    return chosen


def collection(
    values: Sequence[str], names: Sequence[str], quote: str, *, as_list: bool = False
) -> str:
    if names:
        return "{" + ", ".join(_entries(values, names, quote)) + "}"
    listed = ", ".join(values)
    return f"[{listed}]" if as_list else f"({listed},)" if len(values) == 1 else f"({listed})"


def extend(
    module: Module,
    given: ast.expr,
    statement: Statement,
    values: Sequence[str],
    names: Sequence[str],
    quote: str,
) -> list[Splice]:
    """Add values to the tuple, list or dict that the call passes, each in its place."""
    source = module.source
    items = given.values if isinstance(given, ast.Dict) else getattr(given, "elts", [])
    if not items:
        as_list = isinstance(given, ast.List)
        return [source.replace(given, collection(values, names, quote, as_list=as_list))]
    if any(
        source.text[source.end(item) : source.end(given) - 1].lstrip()[:1] == ")" for item in items
    ):
        raise UnsureError("a parameter is in brackets of its own; remove them")
    added: dict[int, str] = {}
    entries = _entries(values, names, quote) if names else values
    for slot, entry in zip(statement.slots, entries, strict=True):
        if names or slot.position == len(items):
            at, text = source.end(items[-1]), f", {entry}"
        else:
            at, text = source.start(items[slot.position]), f"{entry}, "
        added[at] = added.get(at, "") + text
    last = source.end(items[-1])
    lone_comma = source.text[last : source.end(given)] == ",)"
    added.setdefault(last, "")
    return [Splice(at, at + (lone_comma and at == last), text) for at, text in added.items()]


def _entries(values: Sequence[str], names: Sequence[str], quote: str) -> list[str]:
    return [f"{spell(name, quote)}: {value}" for name, value in zip(names, values, strict=True)]
