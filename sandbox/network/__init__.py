"""Lets a sandbox that has no network reach package registries and listed services."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from sandbox.interface import Fittings, Network, Sandbox

BackEnd = Callable[[Fittings], AbstractContextManager[Sandbox]]


def with_network(
    back_end: BackEnd, checkout: Path, fittings: Fittings
) -> AbstractContextManager[Sandbox]:
    """The back end's sandbox with `fittings.network`, of which the back end need know nothing."""
    if fittings.network == Network():
        return back_end(fittings)
    from sandbox.network.wrapper import connected

    return connected(back_end, checkout, fittings)
