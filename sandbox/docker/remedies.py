"""Says why the Docker sandbox does not start, and what to do about it."""

import os
import re

from sandbox.docker import DEFAULT_IMAGE, engine_address, engine_socket
from sandbox.interface import SandboxError, refusal

_NO_RUNTIME = re.compile(r"unknown (or invalid )?runtime", re.IGNORECASE)


def no_engine() -> SandboxError:
    if (socket := engine_socket()) is None:
        return refusal(
            "DOCKER_HOST names no socket of this machine, whose folders the engine must mount",
            "set it to unix:///PATH",
        )
    if os.access(socket, os.F_OK) and not os.access(socket, os.W_OK):
        return refusal(
            f"this user may not use Docker's socket {socket}",
            "run `sudo usermod -aG docker $USER` and log in again",
        )
    return refusal(
        f"no Docker engine answers at {engine_address()}",
        "install and start Docker, or set DOCKER_HOST to its socket",
    )


def no_image(name: str) -> SandboxError:
    remedy = "run `cypherfix sandbox build`" if name == DEFAULT_IMAGE else "pull or build it"
    return refusal(f"Docker has no image {name}, and CypherFix pulls none", remedy)


def unsupported_engine(why: str) -> SandboxError:
    return refusal(f"this Docker engine {why}", "use another engine or `--sandbox bubblewrap`")


def only_in_docker(repository: str, setting: str, value: str) -> SandboxError:
    return refusal(
        f"{repository} asks for the Docker {setting} {value}, which bubblewrap cannot give",
        f"pass `--sandbox docker`, or clear it with `cypherfix repo add REPO --{setting} ''`",
    )


def would_not_run(complaint: str) -> SandboxError:
    cause = f"Docker did not run a command ({' '.join(complaint.split())[:400]})"
    if _NO_RUNTIME.search(complaint):
        return refusal(cause, "install that runtime and list it in /etc/docker/daemon.json")
    if '"/bin/sh"' in complaint:
        return refusal(cause, "use an image that has /bin/sh")
    return refusal(cause, "mend that and check with `cypherfix doctor`")
