"""The fixes that both tools make, and the scripted model that both ask."""

import math
import os
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tests import fleet
from tests.docker_engine import NO_ENGINE
from tests.providers import Seen, Turn, serving
from tests.providers.server import StandIn


@dataclass(frozen=True)
class Workload:
    repositories: int
    each: int
    delay: float
    calls: int
    concurrency: int

    @property
    def fixes(self) -> int:
        return self.repositories * self.each

    def first_wave(self) -> "Workload":
        """Just enough fixes to fill every session once."""
        return replace(self, each=min(self.each, math.ceil(self.concurrency / self.repositories)))

    def make_repositories(self, folder: Path) -> list[Path]:
        folders = (folder / f"service-{number}" for number in range(self.repositories))
        return [fleet.make_fleet_repository(one, self.each) for one in folders]

    def script(self) -> Callable[[Seen], Turn]:
        return fleet.model(self.delay, self.calls)


def empty_venv(folder: Path) -> Path:
    """For the repositories' code, so that whatever this machine's Python loads stays out."""
    venv.create(folder / "venv", symlinks=True)
    return folder / "venv"


@contextmanager
def scripted_model(script: Callable[[Seen], Turn]) -> Iterator[StandIn]:
    """Its `seen` counts the turns, without their text, which would fill the memory."""

    def answer(seen: Seen) -> Turn:
        model.seen[-1] = None
        return script(seen)

    with serving(answer) as model:
        yield model


def offline(model: StandIn) -> dict[str, str]:
    """An environment in which every other address leads to the model's server, which refuses."""
    services = "GITHUB_API_URL", "CYPHERFIX_KEV_URL", "CYPHERFIX_EPSS_URL", "CYPHERFIX_OSV_URL"
    return {
        **{name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ},
        **dict.fromkeys(("https_proxy", *services), model.url),
        **model.environment,
        "no_proxy": "127.0.0.1,localhost",
        "DOCKER_HOST": NO_ENGINE,
        "CYPHERFIX_MODEL_PRICE": "0,0",
    }
