"""How each value of a statement is bound, so that the database reads what it read before."""

import json
import re

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.java.names import is_field, method
from codefix.recipes.java.source import JavaSource
from codefix.recipes.java.strings import Hole, is_final
from codefix.recipes.sql_statements import Slot
from codefix.recipes.syntax import children, field, text

# These convert a text parameter to a column's type as they do a literal. PostgreSQL needs to be
# told to, and Oracle pads a literal to the width of a CHAR column but not a parameter.
_CONVERTING = {"mysql", "mariadb", "h2", "hsqldb", "sqlite", "sqlserver", "derby"}
_DRIVERS = {name: name for name in (*_CONVERTING, "postgresql", "oracle", "db2")}
_DRIVERS |= {"mssql": "sqlserver", "ojdbc": "oracle"}
_CONNECTS = re.compile(r'"(?:jdbc:(\w+):|(?:com|org)\.(\w+)\.[\w.]*Driver")')
_SETTINGS = (".java", ".properties", ".yml", ".yaml", ".xml")
_SETTERS = {"int": "setInt", "short": "setInt", "long": "setLong"}
_SETTERS |= dict.fromkeys(("Integer", "Long", "Short"), "setObject")
_PARSERS = {"Integer.parseInt": "int", "Long.parseLong": "long"}
_HARMLESS_TYPES = {"boolean", "Boolean", "double", "Double", "float", "Float", "BigDecimal", "UUID"}
_HARMLESS_TYPES |= {"BigInteger", "Date", "Timestamp", "Instant", "LocalDate", "LocalDateTime"}
_CONSTANT = re.compile(r"(\w+\.)*[A-Z][A-Z\d_]+(\.name\(\))?")
_ESCAPING = re.compile(r"(?i)escape|quote|sanitiz|encodeForSQL")
_ESCAPING_ELSEWHERE = r"""\.replace(All)?\(\s*"'",\s*"(''|\\+')"|\b(escapeSql|encodeForSQL)\b"""
_REQUIRED = re.compile(r"@(RequestParam|PathVariable)\b(?!.*required)", re.DOTALL)


class Parameter(Struct, frozen=True):
    setter: str
    code: str
    is_exact: bool = True

    @property
    def is_text(self) -> bool:
        return self.setter == "setString"


def databases(source: JavaSource) -> set[str]:
    """Those that the file connects to, or else all that the repository has a driver or URL for."""
    literals = (text(one) for one in source.nodes("string_literal"))
    own = (match[1] or match[2] for one in literals if (match := _CONNECTS.match(one)))
    if found := set(own).intersection(_DRIVERS):
        return found
    artifacts = [name.partition(":")[2] for name in source.build.libraries]
    built = {_DRIVERS[key] for key in _DRIVERS for one in artifacts if one.startswith(key)}
    named = {one[5:-1] for one in source.search(r"jdbc:\w+:", _SETTINGS)}
    return built | named.intersection(_DRIVERS)


def converts_text(names: set[str]) -> bool:
    return bool(names) and names <= _CONVERTING


def needs_types(names: set[str]) -> bool:
    """Whether one of them works out each parameter's type from where it stands."""
    return not names.isdisjoint({"postgresql", "h2", "hsqldb", "derby"})


def is_number(source: JavaSource, value: Node) -> bool:
    return _type(source, value) in _SETTERS


def is_harmless(source: JavaSource, value: Node, hops: int = 4) -> bool:
    """Whether it is a constant, a choice among constants, or of a type that holds no quote."""
    if is_number(source, value) or _type(source, value) in _HARMLESS_TYPES:
        return True
    variable = source.names.variable(value)
    if value.type in ("parenthesized_expression", "ternary_expression"):
        choices = children(value)[-2:]
    elif variable and variable.parent and variable.parent.type == "variable_declarator":
        is_open = is_field(variable) and not is_final(variable)
        choices = [] if is_open else source.names.values(variable)
    else:
        is_constant = not variable and _CONSTANT.fullmatch(text(value))
        return bool(is_constant) or value.type == "string_literal"
    return bool(hops and choices) and all(is_harmless(source, one, hops - 1) for one in choices)


def parameter(source: JavaSource, slot: Slot[Hole]) -> Parameter:
    hole = slot.value
    if slot.quote:
        for part in slot.parts:
            if isinstance(part, Hole):
                _check_is_not_escaped(source, part)
        return Parameter("setString", _as_text(source, slot))
    if setter := _SETTERS.get(_type(source, hole.node)):
        return Parameter(setter, hole.code)
    if slot.is_count or slot.must_be_number or not _is_from_request(source, hole.node):
        raise UnsureError(
            f"`{hole.code}` stands outside quotes, and may be a piece of SQL; "
            "convert it to a number, or quote it"
        )
    return Parameter("setString", hole.code, is_exact=False)


def _type(source: JavaSource, value: Node) -> str:
    called = f"{text(field(value, 'object'))}.{method(value)}"
    return _PARSERS.get(called) or source.names.type_of(value)


def _as_text(source: JavaSource, slot: Slot[Hole]) -> str:
    """A `null` was written into the statement as the text "null", and still is."""
    if slot.parts == [slot.value]:
        is_text = _type(source, slot.value.node) == "String"
        if is_text and _REQUIRED.search(_parameter(source, slot.value.node)):
            return slot.value.code
        # For a generic method's result, the compiler would choose `valueOf(char[])`.
        if method(slot.value.node) in ("", "getParameter", "toString", "trim"):
            return f"String.valueOf({slot.value.code})"
    if any(isinstance(part, str) and "\n" in part for part in slot.parts):
        raise UnsureError(f"the text around `{slot.value.code}` runs over several lines")
    has_text = any(isinstance(part, str) for part in slot.parts[:2])
    return " + ".join([*([] if has_text else ['""']), *map(_operand, slot.parts)])


def _operand(part: str | Hole) -> str:
    if isinstance(part, str):
        return json.dumps(part)
    is_loose = part.node.type in ("binary_expression", "ternary_expression")
    return f"({part.code})" if is_loose else part.code


def _parameter(source: JavaSource, value: Node) -> str:
    """Its declaration, if it is a parameter that is never assigned."""
    variable = source.names.variable(value)
    is_given = variable and variable.parent and variable.parent.type == "formal_parameter"
    return (
        text(variable.parent) if variable and is_given and not source.names.values(variable) else ""
    )


def _is_from_request(source: JavaSource, value: Node) -> bool:
    variable = source.names.variable(value)
    values = (source.names.values(variable) if variable else []) or [value]

    def is_sent(node: Node) -> bool:
        holder = field(node, "object") if method(node) == "get" else node
        return bool(holder and _REQUIRED.search(_parameter(source, holder)))

    is_text = _type(source, value) in ("String", "")
    return is_text and all(method(one) == "getParameter" or is_sent(one) for one in values)


def _check_is_not_escaped(source: JavaSource, hole: Hole) -> None:
    """As a parameter, an escaped value would be taken literally."""
    if is_number(source, hole.node):
        return
    for node in source.names.sources(hole.node):
        is_literal = node.type in ("string_literal", "character_literal")
        is_quote = is_literal and re.fullmatch(r"\W*'\W*", text(node)[1:-1])
        if is_quote or _ESCAPING.search(method(node)):
            raise UnsureError(
                f"`{hole.code}` is quoted or escaped by hand; remove that, then bind it"
            )
    if not _is_from_request(source, hole.node):
        for path in source.search(_ESCAPING_ELSEWHERE, (".java",)).values():
            raise UnsureError(
                f"{path} escapes SQL by hand, so `{hole.code}` may be escaped already"
            )
