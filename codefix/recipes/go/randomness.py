"""Draws the characters of a random token from the operating system."""

import re

from tree_sitter import Node

from codefix.recipes.go import layout, strings
from codefix.recipes.go.imports import Import
from codefix.recipes.go.source import GoSource, function_of, method_name, statement_of
from codefix.recipes.go.values import Expression, receiver
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import ancestors, arguments, children, descendants, field, text
from cypherfix_core.weaknesses import Weakness

_BOUNDED = ("Intn", "IntN", "Int31n", "Int32N", "Int63n", "Int64N")
_FROM_CLOCK = re.compile(r"\(\s*time\.Now\(\)(\.UTC\(\))?\.Unix\w*\(\)\s*\)")
_ENCODED = re.compile(r"\.EncodeToString\(|%[xX]")
_SMALLEST_ALPHABET = 10


def _find(source: GoSource) -> list[Node]:
    return source.calls_to(*(f"math/rand.{name}" for name in (*_BOUNDED, "New", "Read")))


def _import_of(source: GoSource, _: Node) -> list[Node]:
    """Semgrep points at the import, which goes if all its uses do."""
    calls = _find(source)
    for use in source.nodes("selector_expression", "qualified_type"):
        is_other = not any(one in calls for one in ancestors(use))
        if is_other and source.qualified(use).startswith("math/rand."):
            return []
    return [one for one in source.nodes("import_spec") if Import.of(one).package == "math/rand"]


def _rewrite(source: GoSource, call: Node) -> Rewrite:
    secure = source.reference("crypto/rand", call)
    if method_name(call) == "New":
        splices, draws = _without_generator(source, call)
    else:
        splices, draws = [], [call]
        for seed, path in source.search(r"\brand\.Seed\(.*", (".go",)).items():
            if not _FROM_CLOCK.search(seed):
                raise UnsureError(f"{path} seeds the generator, so its values may have to repeat")
    references = [secure]
    for draw in draws:
        if method_name(draw) == "Read":
            splices.append(_read(source, draw, secure.name))
        else:
            references.append(big := source.reference("math/big", draw))
            splices += _pick(source, draw, secure.name, big.name)
    return Rewrite(splices, references)


def _without_generator(source: GoSource, call: Node) -> tuple[list[Splice], list[Node]]:
    """The removal of a generator's variable, and the calls that drew from it."""
    if not _FROM_CLOCK.search(text(call)):
        raise UnsureError("the generator is not seeded by the clock, so it may have to repeat")
    name = receiver(call)
    statement = next(ancestors(call, "short_var_declaration", "var_declaration"), None)
    is_alone = statement and re.match(r"var \w+ [^,]*=|\w+ *:=", text(statement))
    is_declared = name and source.names.declaration(text(name), name) == name
    if not (name and statement and is_alone and is_declared and source.is_confined(name)):
        raise UnsureError("the generator is shared with other code")
    uses = [list(ancestors(one))[1] for one in source.names.mentions(name)]
    if not uses or any(method_name(one) not in (*_BOUNDED, "Read") for one in uses):
        raise UnsureError("the generator is used for more than tokens")
    return [layout.without(source, statement)], uses


def _read(source: GoSource, draw: Node, rand: str) -> Splice:
    results = children(field(list(ancestors(draw))[1], "left"))
    if source.go_version < (1, 24) and (len(results) != 2 or text(results[1]) == "_"):
        raise UnsureError("before Go 1.24 `crypto/rand.Read` can fail, and this ignores its error")
    if not _ENCODED.search(text(function_of(draw))):
        raise UnsureError("nothing shows that the bytes become a token; if not, dismiss it")
    return source.replace(draw.children[0], f"{rand}.Read")


def _pick(source: GoSource, draw: Node, rand: str, big: str) -> list[Splice]:
    statement, index = statement_of(draw), draw.parent
    alphabet = field(index, "operand") if field(index, "index") == draw else None
    if not statement or not alphabet or not _is_alphabet(Expression(source, alphabet)):
        raise UnsureError("nothing shows that the number becomes a token; if not, dismiss it")
    draws = [one for one in descendants(statement) if method_name(one) in _BOUNDED]
    is_simple = statement.type in ("assignment_statement", "expression_statement")
    if not is_simple or len(draws) > 1 or not any(ancestors(draw, "for_statement")):
        raise UnsureError("the character is not picked by a plain statement in a loop")
    earlier = children(statement.parent)[: children(statement.parent).index(statement)]
    skip = sum(any(name in text(one) for name in _BOUNDED) for one in earlier)
    picked, error = source.free_name("pick", draw, skip), source.free_name("err", draw)
    size = layout.spaced(arguments(draw)[0], is_tight=True)
    lines = (
        f"{picked}, {error} := {rand}.Int({rand}.Reader, {big}.NewInt(int64({size})))\n"
        f"if {error} != nil {{\n\tpanic({error})\n}}"
    )
    return [source.line_before(statement, lines), source.replace(draw, f"{picked}.Int64()")]


def _is_alphabet(value: Expression) -> bool:
    """Whether it is a constant text of many characters, or the bytes or runes of one."""
    origins = [origin for one in value.origins() for origin in _unconverted(one).origins()]
    return all(len(set(strings.constant(one) or "")) >= _SMALLEST_ALPHABET for one in origins)


def _unconverted(value: Expression) -> Expression:
    is_converted = value.node.type == "type_conversion_expression"
    return value.at(children(value.node)[-1]) if is_converted else value


RECIPE = Rewriter(
    source=GoSource,
    weakness=Weakness.WEAK_RANDOM,
    looks_for="token drawn from `math/rand`",
    mentions='"math/rand',
    find=_find,
    related=_import_of,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary=(
        "Drew the token from the operating system, with `crypto/rand`. Its length and its "
        "characters are the same."
    ),
)
