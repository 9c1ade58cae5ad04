"""Parses the shell script of a step."""

from collections.abc import Iterator

from tree_sitter import Node, Parser

from codefix.recipes.actions.workflow import EXPRESSION
from codefix.recipes.interface import UnsureError
from codefix.recipes.syntax import descendants, text
from codefix.source.languages import grammar_for


def parse_script(script: str) -> Node:
    """Each expression is read as a word of `_`, and offsets count the script's characters."""
    plain = EXPRESSION.sub(lambda found: "_" * len(found[0]), script)
    plain = "".join(one if one.isascii() else "x" for one in plain)
    root = Parser(grammar_for("step.sh")).parse(f"{plain}\n".encode()).root_node
    if root.has_error:
        raise UnsureError("its shell script does not parse")
    return root


def commands_in(node: Node) -> Iterator[list[str]]:
    """The words of each command, without the quotes around them."""
    for command in descendants(node, "command"):
        yield words_of(command)


def words_of(command: Node) -> list[str]:
    words = [command.child_by_field_name("name"), *command.children_by_field_name("argument")]
    return [text(word).strip("\"'") for word in words]
