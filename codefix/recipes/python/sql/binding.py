"""Writes the parameters of a statement: their placeholders, their values, and the call."""

import ast
import re
from collections.abc import Sequence

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import spelling, strings
from codefix.recipes.python.evidence import is_a
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name
from codefix.recipes.python.source import Splice
from codefix.recipes.python.spelling import spell
from codefix.recipes.python.sql.drivers import Driver
from codefix.recipes.python.sql.queries import BuiltQuery
from codefix.recipes.python.strings import Hole
from codefix.recipes.python.tracing import is_always, is_number, is_request, makers, trail
from codefix.recipes.sql_statements import Slot, Statement, is_plain_number

_ESCAPING = re.compile(r"escape(_string)?|quote(_\w+)?|literal|adapt|mogrify|QuotedString|repr")
_NOT_FOR_SQL = ("html.", "markupsafe.", "urllib.")
_UNTYPED_COLUMN = r"(?i)create table[^(]{1,200}\((?:[^();]*,)?\s*[a-z_]\w*\s*[,)]"
_UNBINDABLE = ("decimal.", "numpy.", "pandas.", "fractions.")


def keys(driver: Driver, statement: Statement[Hole], given: ast.expr | None) -> list[str]:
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
        value = slot.value.value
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
    statement: Statement[Hole],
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


def parameter(
    module: Module, slot: Slot[Hole], query: BuiltQuery, quote: str, percent_is_doubled: bool
) -> str:
    for piece in slot.parts:
        if isinstance(piece, Hole):
            _check_is_plain(module, piece, is_quoted=bool(slot.quote))
    if slot.quote:
        parts = [
            part.replace("%%", "%") if percent_is_doubled and isinstance(part, str) else part
            for part in slot.parts
        ]
        f_string = any(map(strings.has_f_string, query.parts))
        return spelling.join(module, parts, quote, f_string=f_string)
    hole = slot.value
    value, code = hole.value, hole.code
    match value:
        case ast.Call(args=[inner], keywords=[]) if module.names.qualified(value.func) == "str":
            value, code = inner, code.partition("(")[2][:-1].strip().removesuffix(",")
    if is_a(module.names, value, int):
        return code
    if hole.is_integer or slot.is_count:
        return spelling.builtin(module, "int", code, hole)
    if slot.must_be_number and not is_always(module, value, is_number):
        raise UnsureError(f"as text, `{code}` would give other rows; convert it to a number")
    return code


def is_exact(module: Module, slot: Slot[Hole]) -> bool:
    """Whether the database gets the value that it read before."""
    hole = slot.value
    return bool(slot.quote) or hole.is_integer or is_always(module, hole.value, _is_number)


def doubt(module: Module, slot: Slot[Hole]) -> str:
    """Why a value that stood outside quotes may not be bound as it is."""
    hole = slot.value
    if slot.quote or hole.is_integer:
        return ""
    for maker in sorted(makers(module, hole.value)):
        if maker.startswith(_UNBINDABLE):
            return f"`{hole.code}` comes from {maker}, which drivers bind differently from text"
    if is_always(module, hole.value, _is_number):
        return ""
    if is_always(module, hole.value, _is_scalar):
        for path in module.search(_UNTYPED_COLUMN, (".py", ".sql")).values():
            return f"{path} has a column with no type, where the text of a number is not the number"
        return ""
    return (
        f"nothing shows that `{hole.code}` is a plain number, rather than a Decimal, "
        "a NumPy value or a piece of SQL; convert it to one, then bind it"
    )


def _is_number(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    match node:
        case ast.Call(function, [inner], []) if module.names.qualified(function) == "str":
            return [inner]
    return is_number(module, node)


def _is_scalar(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    match node:
        case ast.Constant(str(text)):
            return is_plain_number(text)
        case ast.BinOp():
            return is_always(module, node, is_number)
    return _is_number(module, node) or is_request(module, node)


def _check_is_plain(module: Module, hole: Hole, *, is_quoted: bool) -> None:
    """Decline a value that is evidently SQL already: as a parameter it would be taken literally."""
    for owner, node in trail(module, hole.value, with_parts=True):
        match node:
            case ast.Call(ast.Attribute(attr="replace" | "join" | "sub")) if "'" in _constants(
                node
            ):
                raise UnsureError(f"`{hole.code}` is quoted by hand; remove that, then bind it")
            case ast.Call(function) if _ESCAPING.fullmatch(last_name(function)):
                if not owner.names.qualified(function).startswith(_NOT_FOR_SQL):
                    raise UnsureError(
                        f"`{hole.code}` is escaped by hand; remove that, then bind it"
                    )
    for code in () if is_quoted or hole.is_integer else trail(module, hole.value):
        text = code.node.value if isinstance(code.node, ast.Constant) else None
        is_sql = isinstance(text, str) and text and not is_plain_number(text)
        if is_sql or strings.is_built(code.node):
            raise UnsureError(f"`{hole.code}` gets a piece of SQL at {code.where}, not a value")


def _constants(node: ast.AST) -> str:
    return "".join(str(one.value) for one in ast.walk(node) if isinstance(one, ast.Constant))
