"""A Java file: its names, its build, its imports, and where a statement can be added."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.java.builds import Build
from codefix.recipes.java.names import FUNCTIONS, Names, call_on, is_field, method
from codefix.recipes.splicing import Splice, spliced
from codefix.recipes.syntax import SyntaxSource, ancestors, descendants, field, line, text

BLOCKS = ("block", "constructor_body", "switch_block_statement_group")
LOOPS = ("for_statement", "enhanced_for_statement", "while_statement", "do_statement")
_SIMPLE = ("expression_statement", "local_variable_declaration", "return_statement")
_NOT_ONCE = ("lambda_expression", "ternary_expression", "class_body", "switch_rule")
_LOGGING = re.compile(r"(?i)((\w+\.)*(log|logger)\.\w+|System\.(out|err)\.print\w*)")
_OWN_FILE = re.compile(
    r"File(InputStream|Reader)?|Files|\w*Resource(AsStream)?|getRealPath|setSystemId"
)
_PASSES_TEXT = ("binary_expression", "parenthesized_expression", "argument_list")


class JavaSource(SyntaxSource):
    languages = ("java",)

    @cached_property
    def names(self) -> Names:
        return Names(self)

    @cached_property
    def build(self) -> Build:
        return Build(self.tree, self.path)

    def name_for(self, qualified: str) -> str:
        """How to write a type that the rewrite lists among its references."""
        simple = qualified.rpartition(".")[2]
        is_taken = any(text(one) == simple for one in self.nodes("identifier", "type_identifier"))
        return qualified if is_taken and not self.names.means(simple, qualified) else simple

    def import_changes(
        self, splices: Sequence[Splice], references: Collection[str]
    ) -> list[Splice]:
        imports = self.names.imports
        code = spliced(self.content.decode("latin-1"), splices)
        unused = {
            name: self.remove_lines(node)
            for name, node in imports.items()
            if _count(name, code) == 1 < _count(name, self.text)
        }
        added: dict[int, str] = {}
        for name in sorted(references):
            simple = self.name_for(name)
            if simple != name and not self.names.means(simple, name):
                at, written = self._import(name)
                added[at] = added.get(at, "") + written
        return [*unused.values(), *(Splice(at, at, lines) for at, lines in added.items())]

    def _import(self, name: str) -> tuple[int, str]:
        """It goes in order among the imports of the same top package, if there are any."""
        every = self.names.imports
        plain = [one for one, node in every.items() if node.children[1].type != "static"]
        peers = [one for one in plain if one[:4] == name[:4]] or plain or list(every)
        statement = f"import {name};{self.newline}"
        if later := next((one for one in peers if one > name), None):
            return every[later].start_byte, statement
        if peers:
            return self.remove_lines(every[peers[-1]]).end, statement
        if package := self.nodes("package_declaration"):
            return self.remove_lines(package[0]).end, self.newline + statement
        return self.root.children[0].start_byte, statement + self.newline

    def unused_name(self, near: Node, *choices: str) -> str:
        """For a new local variable."""
        scope = [self.root, *ancestors(near, *FUNCTIONS)][-1]
        taken = set(map(text, descendants(scope, "identifier")))
        if free := [one for one in choices if one not in taken]:
            return free[0]
        raise UnsureError(f"the fix needs a variable, and the name `{choices[0]}` is taken")

    def local(self, value: Node, what: str) -> Node:
        """The local variable that holds this value and no other."""
        variable = self.names.holder(value)
        if variable is None or is_field(variable):
            raise UnsureError(f"the {what} is not kept in a local variable of its own")
        return variable

    def is_own_file(self, value: Node) -> bool:
        """Whether a document is read from a file or a resource, and not received."""
        names = (one for one in self.names.sources(value) if one.type.endswith("identifier"))
        return any(_OWN_FILE.fullmatch(text(one)) for one in names)

    def calls_on(self, variable: Node) -> Iterator[Node]:
        """Its uses, which must all be calls of its methods, apart from tests for `null`."""
        for use in self.names.reads(variable):
            if call := call_on(use):
                yield call
            elif not is_null_test(use):
                raise UnsureError(
                    f"line {line(use)} passes `{text(use)}` on, to uses not shown here"
                )


def statement_of(node: Node) -> Node:
    """The statement that evaluates a node exactly once, and beside which others can stand."""
    for parent in ancestors(node):
        is_optional = text(field(parent, "operator")) in ("&&", "||")
        if parent.type in _NOT_ONCE or (is_optional and field(parent, "right") == node):
            break
        if parent.type.endswith(("_statement", "_declaration")):
            is_simple = parent.type in _SIMPLE or field(parent, "condition") == node
            is_in_block = parent.parent and parent.parent.type in BLOCKS
            if is_simple and is_in_block and parent.type not in LOOPS:
                return parent
            break
        node = parent
    raise UnsureError(f"no statement can be added beside line {line(node)}; give it one of its own")


def check_uncommented(node: Node) -> None:
    """For code that is to be written anew."""
    if comment := next(descendants(node, "line_comment", "block_comment"), None):
        raise UnsureError(f"the comment inside line {line(comment)} would be lost; move it out")


def is_null_test(use: Node) -> bool:
    sides = (field(use.parent, "left"), field(use.parent, "right"))
    return text(field(use.parent, "operator")) in ("==", "!=") and "null" in map(text, sides)


def is_logging(call: Node) -> bool:
    return bool(_LOGGING.fullmatch(f"{text(field(call, 'object'))}.{method(call)}"))


def is_logged(use: Node) -> bool:
    return is_logging(next(one for one in ancestors(use) if one.type not in _PASSES_TEXT))


def _count(imported: str, code: str) -> int:
    return len(re.findall(rf"\b{re.escape(imported.rpartition('.')[2])}\b", code))
