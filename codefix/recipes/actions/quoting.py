"""Puts a variable where a script had an expression, quoted as its place in the shell needs."""

import re
from itertools import pairwise
from posixpath import basename

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.actions.script import commands_in, words_of
from codefix.recipes.interface import UnsureError
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import ancestors, descendants, field, text

# These run an argument as code, whether or not it came in a variable.
_EVALUATORS = re.compile(r"eval|ssh|su|trap|let|alias|watch|source|[gm]?awk|g?sed|expect|osascript")
# These run their input, or the argument of an option such as `-c`.
_INTERPRETERS = re.compile(
    r"(ba|da|z|k)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|pwsh|powershell|cmd|Rscript|julia"
    r"|psql|mysql|sqlite3|mongosh"
)
_CODE_OPTION = re.compile(r"-[a-z]*[ce]|-[prE]|--(eval|print|command|execute)|-Command|/c")
_PLAIN_PLACES = {"word", "string_content", "raw_string", "heredoc_body", "heredoc_content"}
_NOT_TEXT = ("expansion", "arithmetic_expansion", "subscript", "c_style_for_statement")


class Variable(Struct, frozen=True):
    """What takes the place of the expression between `start` and `end`."""

    start: int
    end: int
    name: str
    is_one_word: bool
    may_be_empty: bool
    is_json: bool


def substitute(root: Node, variables: list[Variable]) -> tuple[list[Splice], Variable | None]:
    """The changes to the script, and a variable that is now one word but may have been several."""
    splices, doubtful = [], None
    in_single_quotes: dict[Node, list[Variable]] = {}
    for variable in variables:
        node = root.descendant_for_byte_range(variable.start, variable.end) or root
        new = f"${{{variable.name}}}"
        if node.type != "comment":
            _require_data(node, variable.start)
        if node.type == "raw_string":
            in_single_quotes.setdefault(node, []).append(variable)
            continue
        if variable.is_json and node.type in ("word", "string_content"):
            raise UnsureError("the shell removes the quotes of its JSON, which a variable keeps")
        if node.type == "word":
            new = f'"{new}"'
            if not _was_one_word(node, variable):
                if not variable.is_one_word:
                    doubtful = variable
                elif variable.may_be_empty:
                    new = f"${{{variable.name}:+{new}}}"  # nothing is no argument, as before
        splices.append(Splice(variable.start, variable.end, new))
    for node, within in in_single_quotes.items():
        splices += _out_of_single_quotes(node, within)
    return splices, doubtful


def _out_of_single_quotes(string: Node, variables: list[Variable]) -> list[Splice]:
    first, last = string.start_byte, string.end_byte - 1
    if not re.search(r'["$`\\]', text(string)):
        names = (Splice(one.start, one.end, f"${{{one.name}}}") for one in variables)
        return [Splice(first, first + 1, '"'), *names, Splice(last, last + 1, '"')]
    splices = []
    for one in variables:
        opens, closes = one.start == first + 1, one.end == last
        new = ("" if opens else "'") + f'"${{{one.name}}}"' + ("" if closes else "'")
        splices.append(Splice(one.start - opens, one.end + closes, new))
    return splices


def _was_one_word(word: Node, variable: Variable) -> bool:
    """Whether the script already depended on an unquoted value being a single word."""
    whole = word.parent if word.parent and word.parent.type == "concatenation" else word
    holder = whole.parent or whole
    if holder.type in ("variable_assignment", "file_redirect", "herestring_redirect"):
        return True
    if holder.type in ("case_statement", "binary_expression"):
        return True
    if holder.type != "command":
        return False
    # After `tests/`, a value may well go on with a pattern or further arguments.
    before, after = text(whole)[: variable.start - whole.start_byte], variable.end < whole.end_byte
    is_part = bool(before.strip("_")) and (after or not before.endswith("/"))
    return is_part or words_of(holder)[0] == "echo"


def _require_data(node: Node, start: int) -> None:
    """Declines every place where a variable would still be run, or would not be expanded."""
    above = list(ancestors(node))
    follows = text(node)[: start - node.start_byte][-1:]
    is_escaped = node.type != "raw_string" and follows in ("\\", "$")
    if node.type not in _PLAIN_PLACES or is_escaped or any(one.type in _NOT_TEXT for one in above):
        raise UnsureError("an expression is part of the shell's syntax there")
    for inner, outer in pairwise([node, *above]):
        _require_data_within(inner, outer)


def _require_data_within(inner: Node, outer: Node) -> None:
    match outer.type:
        case "command_name":
            raise UnsureError("an expression gives the command to run")
        case "heredoc_redirect" if inner.type == "heredoc_body":
            if re.search(r"['\"\\]", text(next(iter(descendants(outer, "heredoc_start"))))):
                raise UnsureError("it is in a quoted heredoc, where no variable is expanded")
            _require_no_reader(outer.parent or outer)
        case "herestring_redirect":
            _require_no_reader(outer.parent or outer)
        case "command":
            _require_no_code(words_of(outer))
        case "pipeline":
            for later in outer.named_children[outer.named_children.index(inner) + 1 :]:
                _require_no_reader(later)
        case "binary_expression":
            _require_text_comparison(inner, outer)


def _require_no_code(words: list[str]) -> None:
    for index, name in enumerate([] if words[0] in ("echo", "printf") else map(basename, words)):
        takes_code = _INTERPRETERS.fullmatch(name) and any(
            map(_CODE_OPTION.fullmatch, words[index + 1 :])
        )
        if takes_code or _EVALUATORS.fullmatch(name):
            raise UnsureError(f"`{name}` would still run the value as code")


def _require_no_reader(node: Node) -> None:
    for words in commands_in(node):
        for name in map(basename, words):
            if _INTERPRETERS.fullmatch(name) or name in ("ssh", "su"):
                raise UnsureError(f"`{name}` would still run the value as code")


def _require_text_comparison(operand: Node, comparison: Node) -> None:
    test = next(iter(ancestors(comparison, "test_command")), None)
    operator = text(field(comparison, "operator"))
    if text(test).startswith("[ "):
        return
    if re.fullmatch(r"-(eq|ne|[lg][te])", operator) or not text(test).startswith("[["):
        raise UnsureError("bash would still evaluate the value as arithmetic")
    is_quoted = operand.type in ("string", "raw_string")
    if "=" in operator and operand == field(comparison, "right") and not is_quoted:
        raise UnsureError("the value is used as a pattern")
