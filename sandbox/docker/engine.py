"""Talks to the Docker engine: what it can enforce, and which images it has."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import requests
from docker import APIClient
from docker.errors import APIError, DockerException, NotFound
from docker.utils.socket import SocketError

from sandbox.docker import engine_address, may_have_engine, remedies
from sandbox.toolchain import Toolchain

ANSWER_SECONDS = 60

_GREETING_SECONDS = 10
_IMAGE_NAME = re.compile(r"\w[\w.-]*([/:@]\w[\w.-]*)*", re.ASCII)
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# An engine that lacks one of these starts the container all the same, without that limit.
_LIMITS = {"MemoryLimit": "memory", "PidsLimit": "processes", "CpuCfsQuota": "processor time"}


@contextmanager
def connected() -> Iterator[APIClient]:
    if not may_have_engine():
        raise remedies.no_engine()
    address = engine_address()
    with closing(APIClient(address, _api_version(address), ANSWER_SECONDS)) as api:
        yield api


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise remedies.would_not_run(str(error.explanation or error)) from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise remedies.no_engine() from error
    except (DockerException, SocketError, OSError) as error:
        raise remedies.would_not_run(str(error)) from error


def find_image(name: str, runtime: str | None = None) -> Toolchain:
    """By its id, so that a tag which moves meanwhile changes no campaign's tools."""
    with connected() as api, explained():
        if not _IMAGE_NAME.fullmatch(name):
            raise remedies.no_image(repr(name))
        try:
            image = api.inspect_image(name)  # type: ignore[no-untyped-call]
        except NotFound:
            raise remedies.no_image(name) from None
    variables = (image.get("Config") or {}).get("Env") or ()
    env = dict(variable.partition("=")[::2] for variable in variables)
    path = tuple(map(Path, env.pop("PATH", _USUAL_PATH).split(":")))
    return Toolchain(path, env=env, image=image["Id"], runtime=runtime)


def check_fitness(api: APIClient) -> None:
    facts = api.info()
    if {"name=rootless", "name=userns"} & set(facts["SecurityOptions"] or ()):
        raise remedies.unfit_engine("maps user ids, so only its root could write to a checkout")
    if lacking := [what for fact, what in _LIMITS.items() if not facts.get(fact)]:
        raise remedies.unfit_engine(f"cannot limit {' or '.join(lacking)}")


@cache
def _api_version(address: str) -> str:
    try:
        with closing(APIClient(address, "auto", _GREETING_SECONDS)) as api:
            return str(api.api_version)
    except DockerException as error:
        raise remedies.no_engine() from error
