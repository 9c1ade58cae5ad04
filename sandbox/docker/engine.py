"""Talks to the Docker engine: what it can enforce, which images it has, and building one."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path

import requests
from docker import APIClient
from docker.errors import APIError, DockerException, NotFound
from docker.utils.socket import SocketError

from cypherfix_core.errors import CypherFixError, InputError
from sandbox.docker import engine_address, may_have_engine, remedies
from sandbox.interface import OR_GO_WITHOUT, SandboxError
from sandbox.toolchain import Toolchain

ANSWER_SECONDS = 60

_GREETING_SECONDS = 10
_IMAGE_NAME = re.compile(r"\w[\w.-]*([/:@]\w[\w.-]*)*", re.ASCII)
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# An engine that lacks one of these starts the container all the same, without that limit.
_LIMITS = {"MemoryLimit": "memory", "PidsLimit": "processes", "CpuCfsQuota": "processor time"}

_COLOUR = re.compile(r"\x1b\[\d*m")


@contextmanager
def connected() -> Iterator[APIClient]:
    if not may_have_engine():
        raise remedies.no_engine()
    address = engine_address()
    with closing(APIClient(address, _api_version(address), ANSWER_SECONDS)) as api:
        yield api


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise remedies.would_not_run(str(error.explanation or error)) from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise remedies.no_engine() from error
    except (DockerException, SocketError, OSError) as error:
        raise remedies.would_not_run(str(error)) from error


def find_image(name: str, runtime: str | None = None) -> Toolchain:
    """Resolves the name to an id, so that a campaign keeps its tools if the tag moves."""
    with connected() as api, translated_errors():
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


def check_capabilities(api: APIClient) -> None:
    facts = api.info()
    if {"name=rootless", "name=userns"} & set(facts["SecurityOptions"] or ()):
        raise remedies.unsupported_engine(
            "maps user ids, so only its root could write to a checkout"
        )
    if lacking := [what for fact, what in _LIMITS.items() if not facts.get(fact)]:
        raise remedies.unsupported_engine(f"cannot limit {' or '.join(lacking)}")


@cache
def _api_version(address: str) -> str:
    try:
        with closing(APIClient(address, "auto", _GREETING_SECONDS)) as api:
            return str(api.api_version)
    except DockerException as error:
        raise remedies.no_engine() from error


def build_image(dockerfile: Path, tag: str, tell: Callable[[str], None]) -> str:
    """Returns the image's id. No build context is sent, so no local file can end up in it."""
    try:
        recipe = BytesIO(dockerfile.read_bytes())
    except OSError as error:
        raise InputError(f"{dockerfile}: {error.strerror}; name a Dockerfile") from error
    try:
        return _build(recipe, dockerfile, tag, tell)
    except SandboxError as error:  # A build has no `--sandbox`.
        raise SandboxError(str(error).removesuffix(OR_GO_WITHOUT)) from error


def _build(recipe: BytesIO, dockerfile: Path, tag: str, tell: Callable[[str], None]) -> str:
    with connected() as api, translated_errors():
        try:
            for event in api.build(fileobj=recipe, tag=tag, rm=True, forcerm=True, decode=True):
                if "error" in event:
                    raise _failure(dockerfile, event["error"])
                if line := _COLOUR.sub("", event.get("stream", "")).rstrip():
                    tell(line)
        except DockerException as error:
            raise _failure(dockerfile, getattr(error, "explanation", error)) from error
        return str(api.inspect_image(tag)["Id"])  # type: ignore[no-untyped-call]


def _failure(dockerfile: Path, cause: object) -> CypherFixError:
    return CypherFixError(f"{dockerfile}: the build failed ({cause}); mend that and build again")
