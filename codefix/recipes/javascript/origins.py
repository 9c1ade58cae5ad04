"""Follows an expression back through variables, objects and the repository's own modules.

What comes from a package is named by the steps that lead to it: `pg.Pool().query`. A call and
`new` are both `()`, and `<1>` is the second parameter of a callback.
A global is `globalThis.Math`, and what cannot be followed is `?`.
"""

from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript.scopes import Steps, Variable, Write
from codefix.recipes.javascript.script import Script
from codefix.recipes.syntax import ancestors, children, descendants, field, text

_CLASSES = ("class", "class_declaration")
_MAX_STEPS = 12


class Code(Struct, frozen=True):
    script: Script
    node: Node


Origins = Iterator[str | Code]


def origins(script: Script, node: Node) -> set[str | Code]:
    return set(_Search().expression(script, node, ()))


def name_of(script: Script, node: Node) -> str:
    """Its one name, or "" if it has none or may be several things."""
    match list(origins(script, node)):
        case [str(name)] if name != "?":
            return name
    return ""


class _Search:
    """Each method yields the origins of what the steps lead to from its subject."""

    def __init__(self) -> None:
        self._seen: set[tuple[Node, Steps]] = set()

    def expression(self, script: Script, node: Node, steps: Steps) -> Origins:
        if len(steps) > _MAX_STEPS:
            yield "?"
        elif (node, steps) not in self._seen:
            self._seen.add((node, steps))
            for one in js.alternatives(node):
                yield from self._value(script, one, steps)

    def _value(self, script: Script, node: Node, steps: Steps) -> Origins:
        if node.type in (*js.NAMES, "type_identifier", "shorthand_property_identifier_pattern"):
            if variable := script.scopes.variable(node):
                yield from self._variable(script, variable, steps)
            else:
                yield f"globalThis.{text(node)}{''.join(steps)}"
        elif node.type in ("member_expression", "nested_type_identifier"):
            owner, *_, member = children(node)
            yield from self.expression(script, owner, (f".{text(member)}", *steps))
        elif node.type in js.CALLS:
            yield from self._call(script, node, steps)
        elif node.type == "assignment_expression":
            yield from self.expression(script, children(node)[-1], steps)
        elif node.type not in ("null", "undefined"):
            yield from self._literal(script, node, steps)

    def _literal(self, script: Script, node: Node, steps: Steps) -> Origins:
        first = "".join(steps[:1])
        if not steps:
            yield Code(script, node)
        elif node.type == "object" and (value := js.option(node, first[1:])):
            yield from self.expression(script, value, steps[1:])
        elif node.type in js.FUNCTIONS and first == "()":
            for result in js.results(node):
                yield from self.expression(script, result, steps[1:])
        elif node.type == "this" and (owner_class := next(ancestors(node, *_CLASSES), None)):
            yield from self._member(script, owner_class, steps)
        elif node.type in _CLASSES:
            yield from self._member(script, node, steps[first == "()" :])
        else:
            yield "?"

    def _call(self, script: Script, call: Node, steps: Steps) -> Origins:
        function, given = js.callee(call), js.arguments(call)
        if text(function) in ("require", "import") and given:
            yield from self._module(script, js.literal(given[0]) or "?", steps)
        elif given and js.last_name(call) == "promisify":
            yield from self.expression(script, given[0], (".promisified", *steps))
        elif js.last_name(call) == "bind" and (bound := field(function, "object")):
            yield from self.expression(script, bound, steps) if len(given) == 1 else "?"
        else:
            yield from self.expression(script, function, ("()", *steps))

    def _variable(self, script: Script, variable: Variable, steps: Steps) -> Origins:
        members = (read.parent for read in variable.reads if steps and read.parent)
        if values := [v for m in members if f".{js.last_name(m)}" == steps[0] for v in _set(m)]:
            for value in values:
                yield from self.expression(script, value, steps[1:])
        else:
            for write in variable.writes:
                yield from self._write(script, write, (*write.steps, *steps))

    def _write(self, script: Script, write: Write, steps: Steps) -> Origins:
        site = write.site
        if write.value:
            yield from self.expression(script, write.value, steps)
        elif site.type == "import_statement":
            yield from self._module(script, js.literal(next(descendants(site, "string"))), steps)
        elif field(site, "type"):
            yield from self._typed(script, site, steps)
        elif write.is_parameter:
            yield from self._parameter(script, site, steps)
        elif site.type in (*js.FUNCTIONS, *_CLASSES):
            yield from self.expression(script, site, steps)
        elif site.type != "variable_declarator":
            yield "?"

    def _typed(self, script: Script, site: Node, steps: Steps) -> Origins:
        named = descendants(
            field(site, "type") or site, "nested_type_identifier", "type_identifier"
        )
        found = next(named, None)
        yield from self.expression(script, found, ("()", *steps)) if found else "?"

    def _parameter(self, script: Script, parameter: Node, steps: Steps) -> Origins:
        function = js.function_of(parameter)
        if function is None or (call := js.call_given(function)) is None:
            yield "?"
        elif js.last_name(call) == "then" and (promise := field(js.callee(call), "object")):
            yield from self.expression(script, promise, steps)
        else:
            position = js.parameters(function).index(parameter)
            yield from self.expression(script, js.callee(call), (f"<{position}>", *steps))

    def _member(self, script: Script, owner: Node, steps: Steps) -> Origins:
        name, rest = "".join(steps[:1])[1:], steps[1:]
        values, typed = list[Node](), list[Node]()
        for one in descendants(owner):
            label = field(one, "name") or field(one, "property") or field(one, "pattern")
            if text(label) != name:
                continue
            if one.type == "method_definition":
                values.append(one)
            elif text(field(one, "object")) == "this":
                values += _set(one)
            elif one.type.endswith("field_definition") or text(one).startswith(
                ("priv", "readonly")
            ):
                values += filter(None, [field(one, "value")])
                typed += [one] if field(one, "type") else []
        if typed:
            yield from self._typed(script, typed[0], rest)
        elif not values:
            yield "?"
        else:
            for value in values:
                yield from self.expression(script, value, rest)

    def _module(self, script: Script, specifier: str | None, steps: Steps) -> Origins:
        plain = steps[1:] if steps[:1] == (".default",) else steps
        if specifier and not specifier.startswith("."):
            yield specifier.removeprefix("node:") + "".join(plain)
        elif specifier and (other := script.imported(specifier)):
            if (other.root, steps) not in self._seen:
                self._seen.add((other.root, steps))
                yield from [
                    *self._exported(other, steps, plain),
                    *self._assigned(other, plain),
                ] or "?"
        else:
            yield "?"

    def _exported(self, script: Script, steps: Steps, plain: Steps) -> Origins:
        name = "".join(steps[:1])[1:]
        for export in script.nodes("export_statement"):
            source = js.literal(field(export, "source"))
            words = [one.type for one in export.children]
            if name == "default" and "default" in words:
                yield from self.expression(script, children(export)[-1], steps[1:])
            elif "=" in words:
                yield from self.expression(script, children(export)[-1], plain)
            elif "*" in words:
                yield from (one for one in self._module(script, source, steps) if one != "?")
            elif field(export, "declaration"):
                variable = script.scopes.lookup(name, script.root)
                if variable and export in ancestors(variable.writes[0].name):
                    yield from self._variable(script, variable, steps[1:])
            else:
                for local, *alias in map(children, descendants(export, "export_specifier")):
                    if text([local, *alias][-1]) == name and source:
                        yield from self._module(script, source, (f".{text(local)}", *steps[1:]))
                    elif text([local, *alias][-1]) == name:
                        yield from self.expression(script, local, steps[1:])

    def _assigned(self, script: Script, plain: Steps) -> Origins:
        assigned = [
            (text(field(one, "left")), one) for one in script.nodes("assignment_expression")
        ]
        own = {f"{start}exports{step}" for start in ("", "module.") for step in plain[:1]}
        for one in (named := [one for target, one in assigned if target in own]):
            yield from self.expression(script, one, plain[1:])
        for one in () if named else [one for target, one in assigned if target == "module.exports"]:
            yield from self.expression(script, one, plain)


def _set(target: Node) -> list[Node]:
    """The value that is assigned to it here, if any."""
    parent = target.parent
    is_set = parent and parent.type == "assignment_expression" and field(parent, "left") == target
    return children(parent)[-1:] if is_set else []
