"""Move the values out of a statement that is built from strings, into the call's parameters."""

import ast
import re
from collections.abc import Iterator, Sequence

from codefix.recipes import sql_statements
from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments, strings
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.source import Splice
from codefix.recipes.python.sql import binding, drivers, layout, queries
from codefix.recipes.python.sql.drivers import Driver
from codefix.recipes.python.sql.queries import BuiltQuery
from codefix.recipes.python.strings import Char, Hole, Piece
from codefix.recipes.sql_statements import Statement
from cypherfix_core.weaknesses import Weakness


def _rewrite(module: Module, place: ast.expr) -> Rewrite:
    call = place if queries.is_execution(place) else queries.execution_of(module, place)
    query = (
        queries.query_of(module, call)
        if call
        else BuiltQuery({place: strings.parse_string(module, place)})
    )
    parts = strings.parts(query.pieces)
    # That no driver could take these parameters is a more useful reason than any below.
    sql_statements.read(parts, double_quotes_text=True)
    if call is None:
        raise UnsureError("the string does not go straight to an `execute` call in this function")
    driver = drivers.driver_of(module, call)
    if len(call.args) > 2 or call.keywords or arguments.is_unpacked(call):
        raise UnsureError("the call has arguments besides the statement and its parameters")
    given = call.args[1] if len(call.args) == 2 else None
    read = sql_statements.read(parts, double_quotes_text=driver.double_quotes_text)
    if driver.positional == "%s":
        _check_percent_signs(read, driver, call, given)

    keys = binding.keys(driver, read, given)
    splices = [*query.cleanup, *_constants(module, query, read, keys, driver, given)]
    quote = query.literals[0].quote if len(query.literals[0].quote) == 1 else module.quote
    undouble = driver.doubles_percent and given is not None
    codes = [binding.parameter(module, slot, query, quote, undouble) for slot in read.slots]
    collection = binding.collection(codes, keys, quote)
    if not queries.values_can_move(module, query, call):
        if given is not None or len(query.steps) > 1:
            raise UnsureError("the values may change between building the statement and running it")
        # Named after the statement's variable, since two statements may be waiting at once.
        name = module.names.unused(f"{query.variable}_params", call)
        splices.append(module.source.line_after(query.steps[0], f"{name} = {collection}"))
        collection = name
    if given is None:
        splices += arguments.append(module.source, call, collection)
    else:
        splices += binding.extend(module, given, read, codes, keys, quote)
    return Rewrite(
        splices,
        keeps_behaviour=all(binding.is_exact(module, slot) for slot in read.slots),
        doubt=next(filter(None, (binding.doubt(module, slot) for slot in read.slots)), ""),
    )


def _runs_built_sql(module: Module, place: ast.expr) -> bool:
    """Whether this call runs a statement in which a value could be a parameter."""
    if not queries.is_execution(place):
        return False
    parts = strings.parts(queries.query_of(module, place).pieces)
    return bool(sql_statements.read(parts, double_quotes_text=True).slots)


def _check_percent_signs(
    read: Statement[Hole], driver: Driver, call: ast.Call, given: ast.expr | None
) -> None:
    if re.search(r"%[s(]", read.rest) and not _doubles(driver, given):
        raise UnsureError("the driver would take the `%s` in a quoted text for a placeholder")
    # Django's `raw` passes an empty tuple by default, and drivers differ on what that means.
    passes_empty = not read.placeholders and (given is not None or last_name(call) == "raw")
    if passes_empty and "%" in read.rest:
        raise UnsureError("whether the `%` in the statement must be doubled depends on the driver")


def _doubles(driver: Driver, given: ast.expr | None) -> bool:
    """Whether each % must now be doubled: drivers read it as a mark only when given parameters."""
    return driver.doubles_percent and given is None


def _constants(
    module: Module,
    query: BuiltQuery,
    read: Statement[Hole],
    keys: Sequence[str],
    driver: Driver,
    given: ast.expr | None,
) -> Iterator[Splice]:
    """Each expression of the statement as a constant, with placeholders in the slots."""
    marks = [driver.named.format(key) for key in keys] or [driver.positional] * len(read.slots)
    texts = iter(read.bound(marks))

    def chars(piece: Piece) -> list[Char]:
        text = next(texts)
        if isinstance(piece, Char) and text == piece.value:
            return [piece] * (2 if text == "%" and _doubles(driver, given) else 1)
        return [Char(char, char) for char in text]

    for node, literals in query.parts.items():
        contents = [[char for piece in one.pieces for char in chars(piece)] for one in literals]
        splice = layout.constant(module, node, literals, contents)
        if splice.text != module.source.of(node):
            yield splice


RECIPE = PythonRecipe(
    weakness=Weakness.SQL_INJECTION,
    looks_for="SQL built from strings, or `execute` call,",
    mentions=r"\.(execute|executemany|executescript|raw)\b",
    find=queries.places,
    related=queries.builders,
    reports=_runs_built_sql,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary=(
        "Passed the values to the database as parameters, instead of writing them into the SQL. "
        "Each is now always data: a caller can no longer pass SQL, or text that it quoted itself."
    ),
)
