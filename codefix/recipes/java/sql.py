"""Bind the values of an SQL statement that JDBC or Spring's `JdbcTemplate` runs."""

from collections.abc import Iterator
from contextlib import suppress

from tree_sitter import Node

from codefix.recipes import sql_statements
from codefix.recipes.interface import UnsureError
from codefix.recipes.java import jdbc, sql_values, strings
from codefix.recipes.java.names import FUNCTIONS, enclosing, is_assigned, is_field, method
from codefix.recipes.java.source import LOOPS, JavaSource, is_logging
from codefix.recipes.java.sql_values import Parameter
from codefix.recipes.java.strings import Built, Hole
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import ancestors, arguments, descendants, field, line, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_TYPES = "java.sql.Types"
_TEMPLATES = tuple(f"org.springframework.jdbc.core.Jdbc{one}" for one in ("Template", "Operations"))
# The most arguments that each takes ahead of the values.
_TEMPLATE_METHODS = {"query": 2, "queryForObject": 2, "queryForList": 2, "queryForMap": 1}
_TEMPLATE_METHODS |= {"queryForRowSet": 1, "update": 1}
_CHANGES_NOTHING = {"createStatement", "getConnection", "append", "toString", "forName"}
_NULL_NOTE = '`String.valueOf` keeps a `null` as the text "null", which the statement held before.'


def _find(source: JavaSource) -> list[Node]:
    calls = source.names.calls(*jdbc.EXECUTES, *_TEMPLATE_METHODS, "prepareStatement")
    return [one for one in calls if _runs_sql(source, one) and _has_values(source, one)]


def _has_values(source: JavaSource, call: Node) -> bool:
    given = arguments(call)
    if not given or given[0].type in ("lambda_expression", "object_creation_expression"):
        return False
    try:
        parts = strings.read(source.names, given[0]).parts
    except UnsureError:
        return True
    is_repeated = enclosing(call, *LOOPS)
    holes = (one.node for one in parts if isinstance(one, Hole))
    return any(is_repeated or one.start_byte < call.end_byte for one in holes)


def _runs_sql(source: JavaSource, call: Node) -> bool:
    names, receiver = source.names, field(call, "object")
    if method(call) in _TEMPLATE_METHODS:
        return names.is_a(receiver, *_TEMPLATES)
    if method(call) == "prepareStatement" or names.is_a(receiver, "java.sql.Statement"):
        return True
    variable = names.variable(receiver)
    values = names.values(variable) if variable else [receiver]
    return "java.sql" in source.text and "createStatement" in map(method, values)


def _related(source: JavaSource, call: Node) -> Iterator[Node]:
    """Where a prepared statement is run, and where the text is built."""
    if method(call) == "prepareStatement" and (variable := source.names.holder(call)):
        yield from (
            use for use in source.names.reads(variable) if method(use.parent) in jdbc.EXECUTES
        )
    with suppress(UnsureError):
        yield from strings.read(source.names, arguments(call)[0]).expressions


def _is_injectable(source: JavaSource, call: Node) -> bool:
    parts = strings.read(source.names, arguments(call)[0]).parts
    slots = sql_statements.read(parts, double_quotes_text=_reads_double_quotes(source)).slots
    return any(
        not sql_values.is_harmless(source, part.node) and sql_values.parameter(source, slot)
        for slot in slots
        for part in slot.parts
        if isinstance(part, Hole)
    )


def _reads_double_quotes(source: JavaSource) -> bool:
    databases = sql_values.databases(source)
    return bool(databases) and databases <= {"mysql", "mariadb"}


def _rewrite(source: JavaSource, call: Node) -> Rewrite:
    value = arguments(call)[0]
    built = strings.read(source.names, value)
    if isinstance(first := built.parts[0], Hole):
        raise UnsureError(f"`{first.code}` is built elsewhere; bind its values there")
    strings.check_is_only_for(source.names, built, value)
    statement = sql_statements.read(built.parts, double_quotes_text=_reads_double_quotes(source))
    is_prepared = method(call) == "prepareStatement"
    if any(slot.position < len(statement.placeholders) for slot in statement.slots) or (
        statement.placeholders and not is_prepared
    ):
        raise UnsureError("the statement has placeholders already, which would be renumbered")
    parameters = [sql_values.parameter(source, slot) for slot in statement.slots]
    _check_values_stay(source, built, call)
    codes = strings.rewritten(source, built, statement.bound(statement.marks("?")))
    databases = sql_values.databases(source)
    if sql_values.needs_types(databases):
        statement.check_types()
    has_text = any(one.is_text for one in parameters)
    is_untyped = has_text and databases == {"postgresql"} and method(call) not in _TEMPLATE_METHODS
    setters = [
        f"setObject({number}, {one.code}, {source.name_for(_TYPES)}.OTHER);"
        if is_untyped and one.is_text
        else f"{one.setter}({number}, {one.code});"
        for number, one in enumerate(parameters, len(statement.placeholders) + 1)
    ]
    references, notes, doubt = [_TYPES] * is_untyped, [], ""
    if method(call) in _TEMPLATE_METHODS:
        splices = [_pass_to_template(source, call, parameters)]
    elif is_prepared:
        splices = [jdbc.set_after_preparing(source, call, setters)]
    else:
        given = text(value) if built.variable else codes.pop(value)
        splices, types = jdbc.prepare(source, call, built, given, setters)
        references += types
    if is_untyped:
        notes.append("`Types.OTHER` lets PostgreSQL infer the type, as it did for the literal.")
    elif has_text and not sql_values.converts_text(databases):
        doubt = (
            f"the database ({', '.join(sorted(databases)) or 'none is named'}) may not compare "
            "a text parameter as it did the literal; check the columns' types"
        )
    notes += [_NULL_NOTE] * any(one.code.startswith("String.valueOf(") for one in parameters)
    splices += strings.splices(source, codes)
    return Rewrite(splices, references, notes, all(one.is_exact for one in parameters), doubt)


def _check_values_stay(source: JavaSource, built: Built, call: Node) -> None:
    """The values are now read when the statement runs, and no longer when it is built."""
    if built.variable is None:
        return
    names, first = source.names, next(iter(built.expressions))
    if set(ancestors(call, *LOOPS, *FUNCTIONS)) != set(ancestors(first, *LOOPS, *FUNCTIONS)):
        raise UnsureError("the statement is run in a loop or a lambda, and built outside it")
    for hole in (part for part in built.parts if isinstance(part, Hole)):
        start, end = hole.node.end_byte, call.start_byte
        between = [
            node
            for node in descendants(enclosing(first, "block", "constructor_body") or source.root)
            if start <= node.start_byte
            and node.end_byte <= end
            and not any(
                one.start_byte <= node.start_byte < one.end_byte for one in built.expressions
            )
        ]
        read = set(map(text, descendants(hole.node, "identifier")))
        variable = names.variable(hole.node)
        is_fixed = (
            variable
            and (not is_field(variable) or strings.is_final(variable))
            and (names.type_of(hole.node) == "String" or sql_values.is_number(source, hole.node))
        )
        for node in between:
            is_stepped = node.parent and node.parent.type == "update_expression"
            is_set = text(node).removeprefix("this.") in read and (is_assigned(node) or is_stepped)
            acts = method(node) and method(node) not in _CHANGES_NOTHING and not is_logging(node)
            if is_set or (acts and not is_fixed):
                raise UnsureError(f"line {line(node)} may change `{hole.code}` before it is bound")


def _pass_to_template(source: JavaSource, call: Node, parameters: list[Parameter]) -> Splice:
    given = arguments(call)
    is_typed = method(call) != "queryForList" or all(x.type == "class_literal" for x in given[1:])
    if len(given) > _TEMPLATE_METHODS[method(call)] or not is_typed:
        raise UnsureError("the call passes values already; add the new ones to them")
    return source.insert_after(given[-1], "".join(f", {one.code}" for one in parameters))


RECIPE = Rewriter(
    source=JavaSource,
    weakness=Weakness.SQL_INJECTION,
    looks_for="SQL statement built from values",
    mentions=r"java\.sql\.|springframework\.jdbc",
    find=_find,
    related=_related,
    reports=_is_injectable,
    rewrite=_rewrite,
    keeps_behaviour=True,
    severity=Severity.HIGH,
    summary="Bound the values of the SQL statement as parameters.",
)
