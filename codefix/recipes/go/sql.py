"""Binds the values of a statement that is run with database/sql, sqlx or pgx."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes import sql_statements
from codefix.recipes.go import layout, strings
from codefix.recipes.go.building import Built, built_at, read_string
from codefix.recipes.go.source import GoSource, method_name, statement_of
from codefix.recipes.go.strings import Hole
from codefix.recipes.go.values import Expression
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.sql_statements import Slot
from codefix.recipes.syntax import arguments, field, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_NAMES = r"(Query|QueryRow|Exec|Queryx|QueryRowx|MustExec|Get|Select|Prepare)(Context)?"
_STANDARD = re.compile(rf"(database/sql|github\.com/jmoiron/sqlx)\.(DB|Tx|Conn)\.{_NAMES}")
_PGX = re.compile(r"github\.com/jackc/pgx(/pgxpool)?\.(Conn|Pool|Tx)\.(Query|QueryRow|Exec)")
# By a part of the driver's import path. Those without a placeholder have several styles.
_PLACEHOLDERS = {
    r"lib/pq|jackc/pgx": "$1",
    r"go-sql-driver/mysql|sqlite3?": "?",
    r"go-mssqldb|godror|go-ora|go-oci8|clickhouse-go|gosnowflake|go-duckdb|firebirdsql": "",
}
_ANY_COLUMNS = re.compile(r"\.(Columns|ColumnTypes|MapScan|SliceScan)\(")


def _statement(source: GoSource, call: Node) -> Node | None:
    """The argument that holds the SQL, if this call runs any."""
    name = method_name(call)
    member = Expression(source, call).member if re.fullmatch(_NAMES, name) else ""
    if not (_STANDARD.fullmatch(member) or _PGX.fullmatch(member)):
        return None
    has_context = name.endswith("Context") or bool(_PGX.fullmatch(member))
    given = arguments(call)[has_context + name.startswith(("Get", "Select")) :]
    return given[0] if given else None


def _related(source: GoSource, call: Node) -> list[Node]:
    argument = _statement(source, call)
    return built_at(source, argument) if argument else []


def _find(source: GoSource) -> Iterator[Node]:
    for call in source.nodes("call_expression"):
        # Types are looked up in other files, so only for a call that is given joined text.
        given = arguments(call) if re.fullmatch(_NAMES, method_name(call)) else []
        has_joined = any(
            _is_joined(source, one) for each in given for one in built_at(source, each)
        )
        if has_joined and any(_has_values(source, one) for one in _related(source, call)):
            yield call


def _is_joined(source: GoSource, step: Node) -> bool:
    is_appended = text(field(statement_of(step), "operator")) == "+="
    return is_appended or step.type == "binary_expression" or source.callee(step) == "fmt.Sprintf"


def _has_values(source: GoSource, step: Node) -> bool:
    try:
        return _is_joined(source, step) and strings.constant(Expression(source, step)) is None
    except UnsureError:
        return True


def _is_injectable(source: GoSource, call: Node) -> bool:
    _, statement, _ = _read(source, call)
    return any(
        isinstance(part, Hole) and not part.is_harmless and (slot.quote or _is_input(part))
        for slot in statement.slots
        for part in slot.parts
    )


def _read(source: GoSource, call: Node) -> tuple[Node, sql_statements.Statement[Hole], Built]:
    argument = _statement(source, call)
    assert argument is not None
    built = read_string(source, argument)
    has_double_quotes = _placeholders(source, call) == {"?"}
    parts = strings.parts_of(built.pieces)
    return argument, sql_statements.read(parts, double_quotes_text=has_double_quotes), built


def _rewrite(source: GoSource, call: Node) -> Rewrite:
    argument, statement, built = _read(source, call)
    if method_name(call).startswith("Prepare"):
        raise UnsureError("the statement is prepared; pass the values wherever it is run")
    marks = statement.marks(_placeholder(source, call, statement.placeholders))
    if marks[0] != "?":
        statement.check_types()
    given = arguments(call)
    bound = given[given.index(argument) :]
    expected = statement.placeholders if marks[0] == "?" else set(statement.placeholders)
    if text(given[-1]).endswith("...") or len(bound) - 1 != len(expected):
        raise UnsureError("the call's own arguments cannot be matched with its placeholders")
    texts = iter(statement.bound(marks))
    splices = []
    for node, pieces in built.steps.items():
        new = [next(texts) for _ in pieces]
        code = strings.rewritten(source, node, pieces, new, is_tight=node == argument)
        splices.append(source.replace(node, code))
    added = dict.fromkeys(bound, "")
    for slot in statement.slots:
        after = bound[slot.position] if marks[0] == "?" else bound[-1]
        added[after] += f", {_value(source, slot, call)}"
    splices += [source.insert_after(node, code) for node, code in added.items() if code]
    is_exact = all(slot.quote or slot.value.integer for slot in statement.slots)
    doubt = next(filter(None, map(_doubt, statement.slots)), "")
    if marks[0] == "?" and _ANY_COLUMNS.search(source.text):
        doubt = "the file scans columns of any type, whose Go types can change with parameters"
    return Rewrite(splices, keeps_behaviour=is_exact, doubt=doubt)


def _placeholders(source: GoSource, call: Node) -> set[str]:
    if _PGX.fullmatch(Expression(source, call).member):
        return {"$1"}
    return {
        placeholder
        for driver, placeholder in _PLACEHOLDERS.items()
        if source.search(rf'^(import|\s)\s*(\w+ )?"\w+\.[\w./-]*\b({driver})\b[\w/]*"', (".go",))
    }


def _placeholder(source: GoSource, call: Node, present: list[str]) -> str:
    styles = {re.sub(r"\d+", "1", one) for one in present} or _placeholders(source, call)
    if styles not in ({"?"}, {"$1"}):
        raise UnsureError("the repository does not show one driver, so the placeholder is unknown")
    return styles.pop()


def _value(source: GoSource, slot: Slot[Hole], call: Node) -> str:
    number = None if slot.quote else slot.value.integer
    if number:
        return layout.spaced(number.node, is_tight=True)
    return strings.joined(source, slot.parts, call)


def _is_input(hole: Hole) -> bool:
    return all(one.is_from_request for one in hole.value.origins())


def _doubt(slot: Slot[Hole]) -> str:
    if not slot.quote and slot.value.verb == "%d" and not slot.value.value.is_integer:
        return f"the type of `{slot.value.code}` is not shown, and the driver may not take it"
    for hole in (one for one in slot.parts if isinstance(one, Hole) and not one.integer):
        if strings.is_escaped(hole.value):
            return f"`{hole.code}` is escaped or quoted by hand, which would have to go too"
        if not slot.quote and (slot.is_count or slot.must_be_number):
            return f"`{hole.code}` must be bound as a number; convert it with `strconv.Atoi`"
        if not slot.quote and not _is_input(hole):
            return f"`{hole.code}` stands outside quotes, so it may hold SQL, not a value"
    return ""


RECIPE = Rewriter(
    source=GoSource,
    weakness=Weakness.SQL_INJECTION,
    looks_for="SQL statement built from values",
    mentions=r"(?i)\b(select|insert|update|delete)\s",
    find=_find,
    reports=_is_injectable,
    related=_related,
    rewrite=_rewrite,
    keeps_behaviour=True,
    severity=Severity.HIGH,
    summary="Passed the statement's values as parameters, so the database never reads them as SQL.",
)
