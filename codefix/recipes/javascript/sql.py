"""Pass a statement's values to the database driver as parameters."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes import sql_statements
from codefix.recipes.interface import UnsureError
from codefix.recipes.javascript import evidence, strings
from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript.origins import Code, origins
from codefix.recipes.javascript.script import SUFFIXES, Script
from codefix.recipes.javascript.strings import Value
from codefix.recipes.parts import characters
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.sql_statements import Slot, Statement
from codefix.recipes.syntax import children, field, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness


class Driver(Struct, frozen=True):
    calls: str  # a pattern for the origin of the function that takes the statement
    mark: str = "?"
    takes: Literal["array", "replacements", "arguments"] = "array"
    replaces_anywhere: bool = False  # it puts the values into the text itself
    double_quotes_text: bool = False
    binds_counts: bool = True
    needs_types: bool = False  # PostgreSQL works out each parameter's type from where it stands


_MYSQL = (
    r"mysql2?(/promise)?\.(create)?(Pool|Connection|PoolConnection)\(\)"
    r"(\.promise\(\)|\.getConnection(\(\)|<1>))*"
)
_DRIVERS = (
    Driver(
        r"pg(\.native)?\.(Pool|Client|PoolClient)\(\)(\.connect(\(\)|<1>))?\.query",
        "$1",
        needs_types=True,
    ),
    Driver(
        r"pg-promise\(\)\(\)(\.(tx|task)<0>)*\.(query|result|any|none|(one|many)(OrNone)?)",
        "$1",
        replaces_anywhere=True,
    ),
    Driver(rf"{_MYSQL}\.query(\.promisified)?", replaces_anywhere=True, double_quotes_text=True),
    Driver(rf"{_MYSQL}\.execute", double_quotes_text=True, binds_counts=False),
    Driver(
        r"(sqlite3(\.verbose\(\))?(\.cached)?\.Database|sqlite\.(open|Database))\(\)"
        r"\.(all|each|get|run)(\.promisified)?",
        double_quotes_text=True,
    ),
    Driver(r"(better-sqlite3(\.Database)?|sqlite\.DatabaseSync)\(\)\.prepare", takes="arguments"),
    Driver(
        r"sequelize(-typescript)?(\.Sequelize)?\(\)\.query",
        takes="replacements",
        replaces_anywhere=True,
    ),
    Driver(
        r"knex(\.[kK]nex)?\(\)((\.transaction(\(\)|<0>))?\.raw|.*\.(w|andW|orW)hereRaw)",
        replaces_anywhere=True,
        needs_types=True,
    ),
)
_METHODS = (
    "query execute all each get run prepare raw result any none one many oneOrNone manyOrNone"
)
_CONDITIONS = ("whereRaw", "andWhereRaw", "orWhereRaw")
_KEY = re.compile(r"(?i:\b(where|and|or)\s+)[\w.`\"]*((?i:(\b|_)id)|[a-z]I[dD])[`\"]?\s*=\s*$")


def _find(script: Script) -> Iterator[Node]:
    for call in script.calls(*_METHODS.split(), *_CONDITIONS):
        if given := js.arguments(call):
            built = strings.read(script, given[0], with_constants=True)
            if built.values and sql_statements.looks_like_sql([_lead(call), *built.parts]):
                yield call


def _rewrite(script: Script, call: Node) -> Rewrite:
    driver = _driver(script, call)
    for path in script.search(r"\bqueryFormat\b", SUFFIXES).values():
        raise UnsureError(f"{path} sets `queryFormat`, so the driver's placeholders do not apply")
    built = strings.read(script, js.arguments(call)[0], with_constants=True)
    built.check_can_move(script)
    statement = sql_statements.read(
        [_lead(call), *built.parts], double_quotes_text=driver.double_quotes_text
    )
    if driver.needs_types:
        statement.check_types()
    for value in built.values:
        if evidence.is_escaped(script, value.node):
            raise UnsureError(f"`{value.code}` is escaped by hand; remove that, then bind it")
    marks = statement.marks(driver.mark, anywhere=driver.replaces_anywhere)
    if driver.takes == "replacements":
        marks = [_spaced(statement, slot) for slot in statement.slots]
    values = [_parameter(script, slot, driver) for slot in statement.slots]
    bare = [slot for slot in statement.slots if not slot.quote]
    return Rewrite(
        [
            *built.respelled(script, statement.bound(marks)[1:]),
            *_pass(script, call, driver, statement, values),
        ],
        keeps_behaviour=not bare,
        doubt=next(filter(None, (_doubt(script, statement, slot) for slot in bare)), ""),
    )


def _lead(call: Node) -> str:
    """What makes a whole statement of a condition."""
    return "SELECT 1 FROM t WHERE " if js.last_name(call) in _CONDITIONS else ""


def _driver(script: Script, call: Node) -> Driver:
    needs = len(js.arguments(call)) + 1
    found = {
        next((one for one in _DRIVERS if re.fullmatch(one.calls, name)), None)
        for origin in origins(script, js.callee(call))
        for name in ([origin] if isinstance(origin, str) else _wrapped(origin, needs))
    }
    if len(found) != 1 or (driver := found.pop()) is None:
        raise UnsureError(
            f"`{text(js.callee(call))[-60:]}` cannot be traced to one known database driver"
        )
    return driver


def _wrapped(function: Code, needs: int) -> list[str]:
    """What a function calls, if all that it does is to pass on enough of its arguments."""
    names = [text(field(one, "pattern") or one) for one in js.parameters(function.node)]
    body, results = field(function.node, "body"), js.results(function.node)
    has_room = len(names) >= needs or "".join(names).startswith("...")
    if has_room and len(results) == 1 and (body in results or len(children(body)) == 1):
        call = js.inner(results[0])
        if list(map(text, js.arguments(call))) == names:
            return list(map(str, origins(function.script, js.callee(call))))
    return ["?"]


def _doubt(script: Script, statement: Statement[Value], slot: Slot[Value]) -> str:
    """Outside quotes, `true`, `NULL` and `now()` are SQL. Only a number is the same when bound."""
    sources = list(evidence.sources(script, slot.value.node))
    before = characters(statement.parts)[: slot.start]
    is_key = _KEY.search("".join(one if isinstance(one, str) else "?" for one in before[-80:]))
    takes_only_numbers = slot.is_count or (is_key and not slot.must_be_number)
    if sources and all(
        evidence.is_number(one) or (takes_only_numbers and evidence.is_request(one))
        for one in sources
    ):
        return ""
    return (
        f"`{slot.value.code}` stands outside quotes, and nothing shows that it is a number and "
        "never SQL such as `NULL` or `true`"
    )


def _parameter(script: Script, slot: Slot[Value], driver: Driver) -> str:
    if slot.quote:
        return strings.spell(script, slot.parts)
    if slot.is_count and not driver.binds_counts:
        raise UnsureError("MySQL refuses a number for LIMIT from `execute`; use `query`")
    if all(map(evidence.is_number, evidence.sources(script, slot.value.node))):
        return slot.value.code
    # Never the value itself: the MySQL drivers turn an object into SQL.
    return f"{'Number' if slot.is_count else 'String'}({slot.value.code})"


def _spaced(statement: Statement[Value], slot: Slot[Value]) -> str:
    """Sequelize overlooks the `?` in `a<?` and in `?||b`."""
    before, *_, after = [*characters(statement.parts), " "][slot.start - 1 : slot.end + 1]
    return " " * (str(before) not in " \t\n(>,=") + "?" + " " * (after in ("|", "&"))


def _pass(
    script: Script, call: Node, driver: Driver, statement: Statement[Value], values: Sequence[str]
) -> list[Splice]:
    query, *rest = js.arguments(call)
    array = f"[{', '.join(values)}]"
    given: Node | None = js.inner(rest[0]) if rest else None
    if driver.takes == "arguments":
        given = _arguments_of_run(call)
    elif driver.takes == "replacements":
        if given is None:
            return [script.append(call.children[-1], f"{{ replacements: {array} }}")]
        if not js.is_plain_object(given) or js.option(given, "bind"):
            raise UnsureError("the query's options are built elsewhere, or use `bind`")
        if not js.option(given, "replacements"):
            return [script.append(given, f"replacements: {array}")]
        given = js.option(given, "replacements")
    elif given is None or (not statement.placeholders and _is_function(script, given)):
        is_below = query.start_point[0] > call.children[-1].start_point[0]
        gap = script.newline + script.indentation(query) if is_below else " "
        return [script.insert_after(query, f",{gap}{array}")]
    items = children(given)
    is_list = given and given.type == ("arguments" if driver.takes == "arguments" else "array")
    is_counted = len(items) == len(
        statement.placeholders if driver.mark == "?" else {*statement.placeholders}
    )
    if not (given and is_list and is_counted) or any(one.type == "spread_element" for one in items):
        raise UnsureError("the statement's other parameters are not listed in the call")
    added: dict[int, list[str]] = {}
    for slot, value in zip(statement.slots, values, strict=True):
        added.setdefault(slot.position if driver.mark == "?" else len(items), []).append(value)
    return [
        script.insert_before(items[position], f"{', '.join(new)}, ")
        if position < len(items)
        else script.append(given, ", ".join(new))
        for position, new in added.items()
    ]


def _arguments_of_run(prepare: Node) -> Node | None:
    member = prepare.parent
    if not member or js.last_name(member) not in ("all", "get", "iterate", "run"):
        raise UnsureError("the prepared statement is run elsewhere; pass the values there")
    return field(member.parent, "arguments")


def _is_function(script: Script, node: Node) -> bool:
    return all(map(evidence.is_function, evidence.sources(script, node)))


def _is_open(script: Script, call: Node) -> bool:
    """Whether the statement is understood, and takes a value that may hold a quote."""
    values = strings.read(script, js.arguments(call)[0], with_constants=True).values
    sources = (one for value in values for one in evidence.sources(script, value.node))
    return not all(map(evidence.is_harmless, sources)) and bool(_rewrite(script, call))


RECIPE = Rewriter(
    source=Script,
    weakness=Weakness.SQL_INJECTION,
    looks_for="SQL statement built from values",
    mentions=r"(?i)\b(select|insert|update|delete|replace)\s|hereRaw",
    find=_find,
    rewrite=_rewrite,
    related=strings.built_at,
    reports=_is_open,
    severity=Severity.HIGH,
    keeps_behaviour=True,
    summary="Passed the statement's values as parameters, so that they cannot be read as SQL.",
)
