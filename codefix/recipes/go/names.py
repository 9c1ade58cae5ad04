"""Finds where each name in a Go file is declared, by the language's rules of scope."""

from collections import defaultdict

from tree_sitter import Node

from codefix.recipes.syntax import ancestors, children, descendants, field, text

FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
PARAMETERS = ("parameter_declaration", "variadic_parameter_declaration")
CASES = ("expression_case", "type_case", "default_case", "communication_case")
SWITCHES = ("expression_switch_statement", "type_switch_statement")

_SCOPES = ("source_file", "block", "if_statement", "for_statement", *SWITCHES, *CASES)
_NAMED = ("var_spec", "const_spec", "type_spec", "type_alias", "function_declaration", *PARAMETERS)
_DEFINING = ("short_var_declaration", "range_clause", "receive_statement", "type_switch_statement")


class Names:
    def __init__(self, root: Node) -> None:
        self.root = root
        # For a scope and a name: the byte from which it holds, and the identifier that declares it.
        self._scopes: dict[tuple[Node, str], tuple[int, Node]] = {}
        self._declaring: set[Node] = set()
        self._mentions: dict[str, list[Node]] = defaultdict(list)
        for node in descendants(root):
            if node.type == "identifier" and not _is_key(node):
                self._mentions[text(node)].append(node)
            elif node.type in _NAMED:
                self._declare(node, node.children_by_field_name("name"))
            elif node.type in _DEFINING and any(one.type == ":=" for one in node.children):
                self._declare(node, children(field(node, "left") or field(node, "alias")))

    def declaration(self, name: str, at: Node) -> Node | None:
        """The identifier that declares the name as it is seen from a place, if this file has it."""
        if at in self._declaring and text(at) == name:
            return at
        for scope in (at, *ancestors(at)):
            start, declared = self._scopes.get((scope, name), (0, None))
            if declared and start <= at.start_byte:
                return declared
        return None

    def mentions(self, declared: Node) -> list[Node]:
        """The other identifiers that mean the same variable."""
        name = text(declared)
        others = (one for one in self._mentions[name] if one != declared)
        return [one for one in others if self.declaration(name, one) == declared]

    def is_global(self, declared: Node) -> bool:
        return self.declaration(text(declared), self.root) == declared

    def qualifiers(self) -> set[str]:
        """The names in front of a dot that nothing here declares, as those of packages."""
        dotted = descendants(self.root, "selector_expression", "qualified_type")
        owners = (one.named_children[0] for one in dotted)
        return {text(one) for one in owners if not self.declaration(text(one), one)}

    def _declare(self, holder: Node, names: list[Node]) -> None:
        scope, start = next(ancestors(holder, *_SCOPES)), holder.end_byte
        if holder.type in PARAMETERS:
            function = list(ancestors(holder))[1]
            if not (body := field(function, "body")):
                return
            scope, start = body, body.start_byte
        elif holder.type == "type_switch_statement":
            scope, start = holder, (field(holder, "value") or holder).end_byte
        elif scope == self.root:
            start = 0
        for name in names:
            # `:=` only assigns to a name that its own scope has already.
            if name.is_named and (scope, text(name)) not in self._scopes:
                self._scopes[scope, text(name)] = start, name
                self._declaring.add(name)


def _is_key(node: Node) -> bool:
    element = node.parent
    return bool(element and field(element.parent, "key") == element)
