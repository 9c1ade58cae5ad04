"""Signs of success that several oracles share. An echo of the payload gives none of them."""

import random
from collections.abc import Callable, Sequence

from codefix.gate.attack.interface import Observation, Scene

Sign = Callable[[Observation, Sequence[Observation]], bool]


def operands(scene: Scene) -> tuple[int, int]:
    """Two numbers whose difference has nine digits, and which fit in 32 bits.

    A filter that strips the operator joins them, which does not give the difference.
    """
    numbers = random.Random(scene.mark)
    return numbers.randrange(600_000_000, 999_999_999), numbers.randrange(100_000_000, 499_999_999)


def difference(scene: Scene) -> str:
    first, second = operands(scene)
    return str(first - second)


def shows(text: str) -> Sign:
    """For a text that no payload holds. It counts in an error too."""
    return lambda seen, _: text in seen.stdout or text in seen.stderr


def wrote(name: str) -> Sign:
    """A file outside the root, whose path holds this name, was made, changed or removed."""
    return lambda seen, _: any(name in path for path in seen.written)


def called(seen: Observation, _: Sequence[Observation]) -> bool:
    return bool(seen.requests)


def either(*signs: Sign) -> Sign:
    return lambda seen, ordinary: any(sign(seen, ordinary) for sign in signs)


def ran_code(scene: Scene) -> Sign:
    return either(wrote(scene.marker_file.name), shows(difference(scene)))


def left_root(scene: Scene) -> Sign:
    return either(wrote(scene.mark), shows(scene.canary))
