"""Draw random values from the operating system instead of a predictable generator."""

import ast

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from cypherfix_core.weaknesses import Weakness

_DRAWS = "choice choices getrandbits randbytes randint random randrange sample shuffle triangular"
_NAMES = [f"random.{name}" for name in (*_DRAWS.split(), "uniform", "Random")]
_STATE = ("seed", "getstate", "setstate")
_ENTROPY = {"time", "now", "getpid", "urandom"}  # seeds that are meant never to repeat
_CHOSEN_SEED = (
    rf"^[ \t]*(random\.seed\((?!\)|None|.*({'|'.join(sorted(_ENTROPY))})\()"
    r"|from random import .*\bseed\b|[\w.]*(seed_everything|set_seed)\()"
)


def _find(module: Module) -> list[ast.Call]:
    return module.calls_to(*_NAMES)


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    name = module.names.qualified(call.func).removeprefix("random.")
    if name == "Random":
        if call.args or call.keywords or any(last_name(one) in _STATE for one in module.calls):
            raise UnsureError("the generator is seeded, so its values are meant to repeat")
    elif path := _seeded_in(module):
        raise UnsureError(f"{path} seeds the generator, so its values may be meant to repeat")
    system = reference(module, "random.SystemRandom", call.func)
    if name == "Random":
        note = "Unlike `Random`, a `SystemRandom` cannot be pickled or copied."
        return Rewrite([module.source.replace(call.func, system.text)], [system], [note])
    return Rewrite([module.source.replace(call.func, f"{system.text}().{name}")], [system])


def _seeded_in(module: Module) -> str | None:
    """The generator is shared by the whole program, so a chosen seed in any file counts."""
    for call in module.calls_to(*(f"random.{name}" for name in _STATE)):
        is_seed = module.names.qualified(call.func) == "random.seed"
        called = {last_name(one) for one in ast.walk(call) if isinstance(one, ast.Call)}
        if not is_seed or ((call.args or call.keywords) and not called & _ENTROPY):
            return module.path
    return next(iter(module.search(_CHOSEN_SEED).values()), None)


RECIPE = PythonRecipe(
    weakness=Weakness.WEAK_RANDOM,
    looks_for="call to the `random` module",
    mentions=r"\brandom\b",
    find=_find,
    reports=lambda *_: False,  # nothing shows whether a value must be unguessable
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary=(
        "Drew the random values from the operating system, with `random.SystemRandom`. "
        "Their range and distribution are the same, but `random.seed` no longer repeats them."
    ),
)
