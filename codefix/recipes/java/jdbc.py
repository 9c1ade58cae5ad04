"""Makes a JDBC call run a `PreparedStatement`, and places the lines that set its parameters."""

import re

from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.java.names import declared_type, enclosing, is_field, method
from codefix.recipes.java.source import JavaSource, check_uncommented, is_null_test, statement_of
from codefix.recipes.java.strings import Built
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import ancestors, arguments, children, field, line, text

EXECUTES = ("execute", "executeQuery", "executeUpdate", "executeLargeUpdate")
_PREPARED = "java.sql.PreparedStatement"
_ONLY_MAKES = ("createStatement", "prepareStatement", "setAutoCommit")
_DML = re.compile(r'(?i)\(\s*"+\s*(select|insert|update|delete)\s')
_TRIES = ("try_statement", "try_with_resources_statement")


def set_after_preparing(source: JavaSource, call: Node, setters: list[str]) -> Splice:
    variable = source.local(call, "statement")
    for use in source.calls_on(variable):
        if method(use) in ("clearParameters", "addBatch"):
            raise UnsureError(
                f"line {line(use)} reuses the statement; bind the values for each run"
            )
    code = "\n".join(f"{text(variable)}.{one}" for one in setters)
    if call.parent and call.parent.type == "resource":
        body = field(enclosing(call, "try_with_resources_statement"), "body")
        if call.parent.next_named_sibling or not children(body):
            raise UnsureError("the statement is run in the same `try (...)`; give that its own")
        return source.line_before(children(body)[0], code)
    return source.line_after(statement_of(call), code)


def prepare(
    source: JavaSource, call: Node, built: Built, given: str, setters: list[str]
) -> tuple[list[Splice], list[str]]:
    """Turn the `Statement` into a `PreparedStatement`. Returns the splices and the new types."""
    variable, creation = _statement(source, call)
    check_uncommented(call)
    uses = list(source.calls_on(variable))
    if any(use != call and method(use) in (*EXECUTES, "addBatch") for use in uses):
        return [_run_apart(source, call, uses, given, setters)], [_PREPARED]
    kept = (
        x.operand for each in built.expressions.values() for x in each if isinstance(x.part, str)
    )
    for one in filter(None, map(source.names.variable, kept)):
        if not built.variable and not is_field(one) and one.start_byte > creation.end_byte:
            raise UnsureError(f"`{text(one)}` is declared after the `Statement`; declare it first")
    options = map(text, arguments(creation))
    name, brackets = field(creation, "name"), field(creation, "arguments")
    written = declared_type(variable)
    assert name
    assert brackets
    assert written
    prepared = f"prepareStatement({', '.join([given, *options])})"
    if arguments(creation):  # their layout is kept
        start = arguments(creation)[0].start_byte
        gap = source.between(brackets.start_byte + 1, start)
        rest = source.between(start, brackets.end_byte)
        prepared = f"prepareStatement({gap}{given},{gap or ' '}{rest}"
    types = [] if text(written) == "var" else [_PREPARED]
    edits = [source.replace(written, source.name_for(one)) for one in types]
    edits.append(Splice(name.start_byte, creation.end_byte, prepared))
    lines = [f"{text(variable)}.{one}" for one in setters]
    if built.variable and max(one.end_byte for one in built.expressions) > creation.start_byte:
        old = _movable(source, variable, creation, call)
        code = text(old)
        for edit in sorted((one for one in edits if one.start >= old.start_byte), reverse=True):
            start, end = (len(source.between(old.start_byte, at)) for at in (edit.start, edit.end))
            code = code[:start] + edit.text + code[end:]
        lines.insert(0, code.replace(source.newline + source.indentation(old), "\n"))
        edits = [*(one for one in edits if one.start < old.start_byte), source.remove_lines(old)]
    else:
        _check_can_prepare_early(source, creation, call)
    return [*edits, *_bind_and_run(source, call, lines)], types


def _statement(source: JavaSource, call: Node) -> tuple[Node, Node]:
    """The variable that runs this statement and no other, and the call that creates it."""
    variable = source.names.variable(field(call, "object"))
    values = source.names.values(variable) if variable else []
    if list(map(method, values)) != ["createStatement"] or len(arguments(call)) != 1:
        raise UnsureError("the `Statement` is not made once in this method, or is given options")
    variable = source.local(values[0], "`Statement`")
    holder = variable.parent
    assert holder
    declared = [one for one in children(holder.parent) if one.type == "variable_declarator"]
    if holder.type == "formal_parameter" or len(declared) > 1:
        raise UnsureError(f"`{text(variable)}` has no declaration of its own")
    return variable, values[0]


def _run_apart(
    source: JavaSource, call: Node, uses: list[Node], given: str, setters: list[str]
) -> Splice:
    """A change of rows that shares its `Statement` with others gets one of its own."""
    shared, statement = text(field(call, "object")), statement_of(call)
    is_plain = all(method(use) in (*EXECUTES, "close") for use in uses)
    has_resources = (source.build.release or 0) >= 7 or source.nodes("resource")
    if not (is_plain and has_resources and children(statement) == [call]) or (
        statement.type != "expression_statement"
    ):
        raise UnsureError(f"`{shared}` runs other statements too; give each its own")
    name = source.unused_name(call, "prepared", "preparedStatement")
    made = f"{shared}.getConnection().prepareStatement({given})"
    body = (f"{source.indent_unit}{name}.{one}" for one in [*setters, f"{method(call)}();"])
    lines = [f"try ({source.name_for(_PREPARED)} {name} = {made}) {{", *body, "}"]
    return source.replace(statement, (source.newline + source.indentation(statement)).join(lines))


def _check_can_prepare_early(source: JavaSource, creation: Node, call: Node) -> None:
    """Many drivers look up a statement's tables as it is prepared, and not when it runs."""
    connection = source.names.variable(field(creation, "object"))
    uses = source.names.uses(connection) if connection else []
    acts = [
        *source.names.calls(*EXECUTES, "executeBatch"),
        *(one for one in uses if method(one.parent) not in _ONLY_MAKES),
    ]
    for act in acts:
        if creation.end_byte <= act.start_byte < call.start_byte and not _is_dml(act):
            raise UnsureError(f"line {line(act)} may change the schema; make the `Statement` later")
    for block in set(ancestors(call, *_TRIES)) - set(ancestors(creation, *_TRIES)):
        if any(one.type == "catch_clause" for one in children(block)):
            raise UnsureError("the `Statement` is made outside the `try` that handles its errors")


def _is_dml(call: Node) -> bool:
    given = text(field(call, "arguments"))
    return method(call) == "executeQuery" or bool(_DML.match(given))


def _movable(source: JavaSource, variable: Node, creation: Node, call: Node) -> Node:
    """The statement that creates it, which must now follow the text that it is to prepare."""
    is_resource = creation.parent and creation.parent.type == "resource"
    connection = source.names.variable(field(creation, "object"))
    if not is_resource and connection:
        old = statement_of(creation)
        uses = source.names.uses(variable) + source.names.uses(connection)
        is_untouched = not any(old.end_byte <= one.start_byte < call.start_byte for one in uses)
        is_alone = source.between(old.end_byte, source.remove_lines(old).end).isspace()
        # A `finally` that closes it would find `null` after an exit between the two places.
        reads = source.names.reads(variable)
        is_local = all(old.parent in list(ancestors(one)) for one in reads)
        can_wait = is_local or any(map(is_null_test, reads))
        if is_untouched and is_alone and can_wait and old.parent == statement_of(call).parent:
            return old
    raise UnsureError(f"`{text(variable)}` is made before its text is built; build that first")


def _bind_and_run(source: JavaSource, call: Node, lines: list[str]) -> list[Splice]:
    emptied = source.replace(field(call, "arguments") or call, "()")
    resource = call.parent
    if not resource or resource.type != "resource":
        return [source.line_before(statement_of(call), "\n".join(lines)), emptied]
    # Nothing can stand between two resources, so the rows get a `try` of their own.
    whole = enclosing(call, "try_with_resources_statement")
    body, before = field(whole, "body"), resource.prev_named_sibling
    assert whole
    assert body
    if resource.next_named_sibling or (before and before.is_extra):
        raise UnsureError("other resources follow the rows in the same `try (...)`")
    if before is None:
        return [source.line_before(whole, "\n".join(lines)), emptied]
    outer = source.newline + source.indentation(whole)
    inner = outer + source.indent_unit
    rows = source.between(resource.start_byte, emptied.start)
    first, *rest = text(body).split("\n")
    block = "\n".join([first, *(source.indent_unit * bool(one.strip()) + one for one in rest)])
    code = inner.join([") {", *lines, f"try ({rows}()) {block}"]) + outer + "}"
    return [Splice(before.end_byte, body.end_byte, code)]
