"""What the names in one Java file mean: imported types, variables, and their declared types."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes.syntax import (
    SyntaxSource,
    ancestors,
    children,
    descendants,
    field,
    text,
)

FUNCTIONS = ("method_declaration", "constructor_declaration", "lambda_expression")
_TYPES = tuple(f"{kind}_declaration" for kind in ("class", "interface", "enum", "record"))
_VARIABLES = {"variable_declarator", "formal_parameter", "catch_formal_parameter", "resource"}
_VARIABLES |= {"enhanced_for_statement", "instanceof_expression"}
_SCOPES: tuple[str, ...] = (*FUNCTIONS, "block", "constructor_body", "switch_block")
_SCOPES += ("class_body", "interface_body", "enum_body", "catch_clause", "for_statement", "program")
_SCOPES += ("try_with_resources_statement", "enhanced_for_statement", "record_declaration")
_LITERALS = {
    "string_literal": "String",
    "decimal_integer_literal": "long",
    "decimal_floating_point_literal": "double",
}


def method(node: Node | None) -> str:
    """The name of the method, if the node is a call."""
    return text(field(node, "name")) if node and node.type == "method_invocation" else ""


def call_on(node: Node) -> Node | None:
    """The call that has the node as its receiver."""
    return node.parent if method(node.parent) and field(node.parent, "object") == node else None


def call_with(node: Node) -> Node | None:
    """The call or `new` that has the node as an argument."""
    return node.parent.parent if node.parent and node.parent.type == "argument_list" else None


def enclosing(node: Node, *kinds: str) -> Node | None:
    return next(ancestors(node, *kinds), None)


class Names:
    """A variable is known by the identifier that declares it."""

    def __init__(self, source: SyntaxSource) -> None:
        self._nodes = source.nodes
        self.imports = {
            ".".join(map(text, children(one))): one for one in self._nodes("import_declaration")
        }
        self._own = {text(field(one, "name")) for one in self._nodes(*_TYPES)}
        self._declared: dict[tuple[Node | None, str], Node] = {}
        self._mentions: dict[str, list[Node]] = defaultdict(list)
        for name in self._nodes("identifier"):
            if (scope := _scope_declared_in(name)) is not None:
                self._declared[scope, text(name)] = name
            elif _may_be_variable(name):
                self._mentions[text(name)].append(name)

    def means(self, written: str, qualified: str) -> bool:
        """Whether a type's name, as the file writes it, is that type's."""
        package, _, simple = qualified.rpartition(".")
        if written != simple:
            return written == qualified
        if simple in self._own:
            return False
        named = [one for one in self.imports if one.endswith(f".{simple}")]
        if named:
            return named == [qualified]
        return package == "java.lang" or f"{package}.*" in self.imports

    def is_a(self, value: Node | None, *types: str) -> bool:
        written = self.type_of(value)
        return any(self.means(written, one) for one in types)

    def created(self, *types: str) -> list[Node]:
        """Each `new` of one of the types, but not of an anonymous subclass."""
        made = self._nodes("object_creation_expression")
        return [
            one for one in made if self.is_a(one, *types) and one.children[-1].type != "class_body"
        ]

    def calls(self, *methods: str) -> list[Node]:
        return [one for one in self._nodes("method_invocation") if method(one) in methods]

    def static_calls(self, owner: str, *methods: str) -> list[Node]:
        def is_owners(call: Node) -> bool:
            if receiver := field(call, "object"):
                return self.means(text(receiver), owner) and not self.variable(receiver)
            own = (text(field(one, "name")) for one in self._nodes("method_declaration"))
            return f"{owner}.{method(call)}" in self.imports and method(call) not in own

        return list(filter(is_owners, self.calls(*methods)))

    def variable(self, use: Node | None) -> Node | None:
        """The declaration that `name` or `this.name` refers to, if it is in the file."""
        if use and use.type == "field_access" and text(field(use, "object")) == "this":
            return self._declared.get((enclosing(use, "class_body"), text(field(use, "field"))))
        if use is None or use.type != "identifier":
            return None
        for scope in ancestors(use):
            found = self._declared.get((scope, text(use)))
            if found and (is_field(found) or found.start_byte <= use.start_byte):
                return found
        return None

    def uses(self, variable: Node) -> list[Node]:
        """Where it is read or assigned, in the order of the text."""
        whole = (
            one.parent if one.parent and field(one.parent, "field") == one else one
            for one in self._mentions[text(variable)]
        )
        return [one for one in whole if self.variable(one) == variable]

    def reads(self, variable: Node) -> list[Node]:
        return [one for one in self.uses(variable) if not is_assigned(one)]

    def values(self, variable: Node) -> list[Node]:
        """What it is set to or extended with, apart from `null`."""
        set_to = [field(one.parent, "right") for one in self.uses(variable) if is_assigned(one)]
        holder = variable.parent
        is_loop = holder and holder.type == "enhanced_for_statement"
        first = None if is_loop else field(holder, "value")
        return [one for one in (first, *set_to) if one and one.type != "null_literal"]

    def holder(self, value: Node) -> Node | None:
        """The variable that is given this value, and no other."""
        parent = value.parent
        if parent and parent.type == "assignment_expression":
            is_statement = parent.parent and parent.parent.type == "expression_statement"
            found = self.variable(field(parent, "left")) if is_statement else None
        else:
            found = field(parent, "name") if field(parent, "value") == value else None
        return found if found and self.values(found) == [value] else None

    def sources(self, value: Node) -> Iterator[Node]:
        """The nodes of an expression, and of all that its variables are set to."""
        seen, queue = {value}, [value]
        while queue:
            for node in descendants(queue.pop()):
                yield node
                if (variable := self.variable(node)) and _may_be_variable(node):
                    queue += [one for one in self.values(variable) if one not in seen]
                    seen.update(queue)

    def type_of(self, value: Node | None, hops: int = 8) -> str:
        """The type as the file writes it, without arguments. Empty if the file does not show it."""
        if value is None or not hops:
            return ""
        if value.type in ("object_creation_expression", "cast_expression"):
            return text(field(value, "type")).partition("<")[0]
        if value.type == "parenthesized_expression":
            return self.type_of(children(value)[0], hops - 1)
        if variable := self.variable(value):
            written = text(declared_type(variable)).partition("<")[0]
            if written == "var":
                return self.type_of(next(iter(self.values(variable)), None), hops - 1)
            return written + text(field(variable.parent, "dimensions"))
        return _LITERALS.get(value.type, "")


def declared_type(variable: Node) -> Node | None:
    holder = variable.parent
    return field(
        holder.parent if holder and holder.type == "variable_declarator" else holder, "type"
    )


def is_field(variable: Node) -> bool:
    declaration = variable.parent and variable.parent.parent
    return bool(declaration and declaration.type in ("field_declaration", "constant_declaration"))


def is_assigned(use: Node) -> bool:
    parent = use.parent
    return bool(parent and parent.type == "assignment_expression" and field(parent, "left") == use)


def _scope_declared_in(name: Node) -> Node | None:
    parent = name.parent
    assert parent
    is_named = parent.type in _VARIABLES and field(parent, "name") == name
    is_bare = parent.type in ("inferred_parameters", "type_pattern")
    if is_named or is_bare or field(parent, "parameters") == name:
        return enclosing(name, *_SCOPES)
    return None


def _may_be_variable(name: Node) -> bool:
    parent = name.parent
    return bool(parent and parent.type != "scoped_identifier" and field(parent, "name") != name)
