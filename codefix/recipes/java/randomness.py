"""Draw random values from `SecureRandom` instead of a predictable generator."""

import re

from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.java.names import call_on, declared_type, enclosing, method
from codefix.recipes.java.source import LOOPS, JavaSource
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.syntax import ancestors, arguments, field, text
from cypherfix_core.weaknesses import Weakness

_SECURE = "java.security.SecureRandom"
_CLOCK = re.compile(r"System\.(currentTimeMillis|nanoTime)\(\)|new Date\(\)\.getTime\(\)")
_SECRET = re.compile(
    r"token(?!i[sz])|passw|secret(?!ar)|nonce|salt|otp\b|session_?id|api_?key", re.IGNORECASE
)
_SLOW = "a new `SecureRandom` in each turn is slow; keep one in a field, if the values are secret"
_NAMED = ("variable_declarator", "method_declaration")


def _find(source: JavaSource) -> list[Node]:
    names = source.names
    return names.created("java.util.Random") + names.static_calls("java.lang.Math", "random")


def _uses(source: JavaSource, place: Node) -> list[Node]:
    variable = None if method(place) else source.names.holder(place)
    return source.names.reads(variable) if variable else []


def _makes_a_secret(source: JavaSource, place: Node) -> bool:
    """Most random values need not be secret. Names are enough to report one, not to change it."""
    owners = (one for use in [place, *_uses(source, place)] for one in ancestors(use, *_NAMED))
    holders = (one for one in owners if text(field(one, "type")) != "void")
    return any(_SECRET.search(text(field(one, "name"))) for one in holders)


def _rewrite(source: JavaSource, place: Node) -> Rewrite:
    created = f"new {source.name_for(_SECURE)}()"
    is_costly = enclosing(place, *LOOPS, "lambda_expression") and not _makes_a_secret(source, place)
    doubt = _SLOW if is_costly else ""
    if method(place):
        return Rewrite([source.replace(place, f"{created}.nextDouble()")], [_SECURE], doubt=doubt)
    if not all(_CLOCK.fullmatch(text(seed)) for seed in arguments(place)):
        raise UnsureError("the generator is seeded, so its values are meant to repeat")
    _check_is_never_seeded(source, place)
    name = field(place.parent, "name")
    if name and text(declared_type(name)) == "var" and not source.names.holder(place):
        raise UnsureError(
            f"`{text(name)}` takes its type from this generator, and holds others too"
        )
    return Rewrite([source.replace(place, created)], [_SECURE], doubt=doubt)


def _check_is_never_seeded(source: JavaSource, place: Node) -> None:
    calls = [method(call_on(use)) for use in _uses(source, place) or [place]]
    variable = source.names.holder(place)
    declaration = variable and enclosing(variable, "field_declaration", "block")
    is_field = declaration and declaration.type == "field_declaration"
    is_shared = not all(calls) or (is_field and "private" not in text(declaration).split())
    seeded = source.search(r"\bsetSeed\b", (".java",)) if is_shared else {}
    if path := source.path if "setSeed" in calls else next(iter(seeded.values()), ""):
        raise UnsureError(f"{path} seeds a generator, so its values may be meant to repeat")


RECIPE = Rewriter(
    source=JavaSource,
    weakness=Weakness.WEAK_RANDOM,
    looks_for="`new Random()` or `Math.random()`",
    mentions=r"new (java\.util\.)?Random\b|Math\.random",
    find=_find,
    related=_uses,
    reports=_makes_a_secret,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary="Drew the random values from `SecureRandom`. Their range and distribution stay.",
)
