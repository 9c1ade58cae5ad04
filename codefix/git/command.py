"""Runs git through GitPython, with a deadline, and never lets it run a repository's code."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, TimeoutExpired
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import psutil

from cypherfix_core.errors import CypherFixError
from cypherfix_core.masking import mask
from cypherfix_core.public_only import check_before_use
from cypherfix_core.records.forges import Forge

if TYPE_CHECKING:
    from git import Git

LOCAL_SECONDS = 120
REMOTE_SECONDS = 600
LONGEST_REASON = 600

NAME, EMAIL = "CypherFix", "cypherfix@noreply.invalid"
IDENTITY = {
    "GIT_AUTHOR_NAME": NAME,
    "GIT_AUTHOR_EMAIL": EMAIL,
    "GIT_COMMITTER_NAME": NAME,
    "GIT_COMMITTER_EMAIL": EMAIL,
}

_ENV = "/usr/bin/env"
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.attributesFile": os.devnull,
    "gc.autoDetach": "false",
    "fetch.unpackLimit": "1",  # a few packs are quicker to link than many loose objects
}
_CONSTANTS = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
_TRANSPORT_VARIABLES = ("GIT_SSH", "GIT_SSL", "GIT_CONFIG", "GIT_PROXY", "GIT_ASKPASS")
_FROM_SERVER = re.compile(r"(?:remote:|ERROR:) ?(?:error:)?(.*)")  # the latter over SSH
_PUSHED_COMMIT = re.compile(r"\b[0-9a-f]{40,64} -> ")
_ESCAPES = re.compile(r"\x1b\[[\d;]*[a-zA-Z]|[\x00-\x08\x0e-\x1f\x7f-\x9f]")


class GitError(CypherFixError):
    pass


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes:
    """Works on a repository without the user's configuration, whose filters would alter bytes."""
    isolated = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **(env or {})}
    return _run(folder, arguments, _SETTINGS, isolated, stdin, LOCAL_SECONDS)


def git_remote(
    folder: Path, url: str, forge: Forge, *arguments: str, public_only: bool = False
) -> bytes:
    """Talks to `url` with the user's proxies and keys, and with the token if it is the forge's."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_TRANSPORT_VARIABLES)
    }
    env.pop("CYPHERFIX_SIGNING_KEY", None)
    env["GIT_ALLOW_PROTOCOL"] = "file:git:http:https:ssh"
    settings = dict(_SETTINGS)
    if public_only:
        check_before_use(url)
        settings["http.followRedirects"] = "false"
    token, advice = _token_for(url, forge)
    if token:
        address = urlsplit(forge.web_url)
        settings["credential.helper"] = ""  # a helper would write the token down
        env |= {
            "GIT_ASKPASS": str(Path(__file__).with_name("askpass")),
            "CYPHERFIX_SCHEME": address.scheme,
            "CYPHERFIX_HOST": address.netloc,
            "CYPHERFIX_TOKEN": token,
        }
    try:
        return _run(folder, arguments, settings, env, b"", REMOTE_SECONDS)
    except GitError as error:
        cause = mask(str(error), [token] if token else [])
        if len(cause) > LONGEST_REASON:  # only now, as half a secret would not be masked
            cause = f"{cause[:LONGEST_REASON]}..."
        if "could not read Username" in cause or "Authentication failed" in cause:
            cause = advice or "it does not exist, or needs a valid GITHUB_TOKEN or git credential"
        raise GitError(f"{url}: {cause}") from None


def _token_for(url: str, forge: Forge) -> tuple[str | None, str]:
    """The token, or else why an App has none, which matters only if git then asks for one."""
    if not url.startswith(f"{forge.web_url}/"):
        return None, ""
    if forge.app is None:
        return forge.token, ""
    from cypherfix_core.github.app_tokens import token_for_git  # PyGithub is slow to import

    slug = url.removeprefix(f"{forge.web_url}/").rstrip("/").removesuffix(".git")
    try:
        return token_for_git(forge.api_url, forge.app, slug), ""
    except CypherFixError as error:
        return None, str(error)


def _run(
    folder: Path,
    arguments: tuple[str, ...],
    settings: Mapping[str, str],
    env: Mapping[str, str],
    stdin: bytes,
    seconds: float,
) -> bytes:
    client = _client()
    # GitPython adds `env` to this process's own variables, and cannot leave any out.
    unset = client.transform_kwargs(u=sorted(os.environ.keys() - env.keys() - _CONSTANTS.keys()))
    # Given a working folder that is missing, it would run in the current one. `-C` fails.
    options = client.transform_kwargs(C=str(folder), c=[f"{k}={v}" for k, v in settings.items()])
    # Its `kill_after_timeout` needs `ps` to find git's helpers, and its timer outlives Ctrl-C.
    process = client.execute(
        [_ENV, *unset, "git", *options, *arguments],
        env={**env, **_CONSTANTS},
        istream=PIPE,
        as_process=True,
    )
    try:
        output, stderr = process.communicate(stdin, seconds)
    except TimeoutExpired:
        raise GitError(f"git {arguments[0]} did not finish in {seconds:g} s") from None
    finally:
        if process.returncode is None:
            _kill_tree(process.pid)
    if process.returncode:
        raise GitError(f"git {arguments[0]}: {_cause(stderr.decode(errors='replace'))}")
    return bytes(output)


def _client() -> "Git":
    if not shutil.which("git"):
        raise GitError("git is not installed; install it and run this again")
    try:
        from git import Git  # slow, and it runs `git version`
    except ImportError as error:
        raise GitError(f"git does not start: {' '.join(str(error).split())}") from None
    return Git()


def _kill_tree(pid: int) -> None:
    parent = psutil.Process(pid)
    for process in [*parent.children(recursive=True), parent]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _cause(stderr: str) -> str:
    """Git's reason, and then the server's, which names the rule or permission."""
    plain = _ESCAPES.sub("", stderr).splitlines()
    lines = [" ".join(line.split()) for line in plain if line.strip()]
    said = (found[1].strip() for line in lines if (found := _FROM_SERVER.match(line)))
    # Masked while it still has lines, by which a private key is recognised.
    theirs = mask("\n".join(line for line in said if any(map(str.isalnum, line)))).split()
    ours = _gits_reason([line for line in lines if not _FROM_SERVER.match(line)])
    return f"{ours}; the server says: {' '.join(theirs)}" if theirs else ours


def _gits_reason(lines: list[str]) -> str:
    """Its first `fatal:` or rejection, among its hints."""
    for marker in ("! ", "fatal: ", "error: "):
        for line in lines:
            if line.startswith(marker):
                return _PUSHED_COMMIT.sub("", line.removeprefix(marker))
    return lines[-1] if lines else "it failed without a message"
