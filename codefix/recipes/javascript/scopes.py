"""Finds the variable that each name means, and what is written to it."""

from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.javascript.expressions import (
    ASSIGNMENTS,
    FUNCTIONS,
    LOOPS,
    NAMES,
    key_of,
    parameters,
)
from codefix.recipes.syntax import SyntaxSource, ancestors, children, descendants, field, text

Steps = tuple[str, ...]  # from one value to another, such as (".Pool", "()", ".query")

_BLOCKS = ("statement_block", "for_statement", "for_in_statement", "switch_body", "program")


class Write(Struct, frozen=True):
    name: Node
    site: Node  # a declarator, assignment, parameter, import, function, class, loop or `catch`
    steps: Steps = ()  # those that destructuring takes from the site's value
    is_parameter: bool = False

    @property
    def value(self) -> Node | None:
        if self.site.type in ("variable_declarator", "assignment_expression"):
            return field(self.site, "value") or field(self.site, "right")
        return None


class Variable(Struct, frozen=True, eq=False):
    writes: list[Write]  # the first declares it
    reads: list[Node]

    @property
    def value(self) -> Node | None:
        """What it is declared with, if it never holds anything else."""
        write, *later = self.writes
        return None if later or write.steps else write.value

    @property
    def is_constant(self) -> bool:
        """A `var` in a loop is one variable for all its rounds."""
        write, *later = self.writes
        return not later and not (_is_var(write.site) and any(ancestors(write.name, *LOOPS)))


class Scopes:
    def __init__(self, source: SyntaxSource) -> None:
        self._variables: dict[tuple[Node, str], Variable] = {}
        for scope, write in _declarations(source):
            key = scope, text(write.name)
            self._variables.setdefault(key, Variable([], [])).writes.append(write)
        for site in source.nodes(*ASSIGNMENTS):
            for name, steps in _names(field(site, "left") or field(site, "argument")):
                if variable := self.variable(name):
                    variable.writes.append(Write(name, site, steps))
        written = {write.name for one in self._variables.values() for write in one.writes}
        for name in source.nodes(*NAMES):
            if name not in written and (variable := self.variable(name)):
                variable.reads.append(name)

    def variable(self, name: Node) -> Variable | None:
        """None for a global, and for what is no name."""
        return self.lookup(text(name), name) if name.type.count("identifier") else None

    def lookup(self, name: str, at: Node) -> Variable | None:
        found = (self._variables.get((scope, name)) for scope in (at, *ancestors(at)))
        return next(filter(None, found), None)


def _declarations(source: SyntaxSource) -> Iterator[tuple[Node, Write]]:
    for site in source.nodes("variable_declarator", "for_in_statement"):
        if site.type == "for_in_statement" and not field(site, "kind"):
            continue
        for name, steps in _names(field(site, "name") or field(site, "left")):
            scopes = (*FUNCTIONS, "program") if _is_var(site) else _BLOCKS
            yield next(ancestors(name, *scopes)), Write(name, site, steps)
    for site in source.nodes(*FUNCTIONS, "class_declaration", "catch_clause"):
        for parameter in parameters(site):
            for name, steps in _names(parameter):
                yield site, Write(name, parameter, steps, is_parameter=site.type in FUNCTIONS)
        if (own := field(site, "name")) and site.type != "method_definition":
            is_declared = site.type.endswith("declaration")
            yield next(ancestors(site, *_BLOCKS)) if is_declared else site, Write(own, site)
    yield from _imports(source)


def _is_var(site: Node) -> bool:
    is_declared = site.parent is not None and site.parent.type == "variable_declaration"
    return is_declared or text(field(site, "kind")) == "var"


def _imports(source: SyntaxSource) -> Iterator[tuple[Node, Write]]:
    for site in source.nodes("import_statement"):
        for name in descendants(site, "identifier"):
            assert name.parent is not None
            if name.parent.type == "import_specifier":
                if name == children(name.parent)[-1]:
                    yield source.root, Write(name, site, (f".{key_of(name.parent)}",))
            else:
                is_default = name.parent.type == "import_clause"
                yield source.root, Write(name, site, (".default",) * is_default)


def _names(pattern: Node | None, steps: Steps = ()) -> Iterator[tuple[Node, Steps]]:
    if pattern is None:
        return
    match pattern.type:
        case "identifier":
            yield pattern, steps
        case "shorthand_property_identifier_pattern":
            yield pattern, (*steps, f".{text(pattern)}")
        case "pair_pattern":
            yield from _names(field(pattern, "value"), (*steps, f".{key_of(pattern)}"))
        case "object_pattern" | "array_pattern" | "rest_pattern":
            for one in children(pattern):
                yield from _names(one, steps if pattern.type[0] == "o" else (*steps, "[]"))
        case "assignment_pattern" | "object_assignment_pattern":
            yield from _names(field(pattern, "left"), steps)
        case "required_parameter" | "optional_parameter":
            yield from _names(field(pattern, "pattern"), steps)
