"""Finds, adds and fetches a project's repositories, given a path, a URL or owner/name."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypedDict, Unpack
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from codefix.git.base import Base
from codefix.git.checkout import check_out
from codefix.git.code_owners import read_code_owners
from codefix.git.mirror import Mirror
from cypherfix.service.context import Context
from cypherfix.service.setup import report_patterns
from cypherfix_core.errors import InputError, NotFoundError
from cypherfix_core.masking import mask
from cypherfix_core.public_only import check_given
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Importance, Repository, Tree
from cypherfix_core.waiting import waiting

_SLUG = re.compile(r"\w[\w.-]*/[\w.-]+")
_SCP_STYLE = re.compile(r"(\w[\w.-]*@\w[\w.-]*):(.+)")
_SERVICE = re.compile(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", re.ASCII)
_SCHEMES = ("https", "http", "ssh", "git")
_VENV_NAMES = (".venv", "venv", "env")
_exists = os.path.exists  # unlike `Path.exists`, it gives False for a name that is too long

Allowed = Sequence[Path] | None  # the folders that may be named; None for the whole disk


class RepositorySettings(TypedDict, total=False):
    """What is None or left out stays as it is. What is empty is cleared."""

    branch: str | None
    test_command: str | None
    setup_command: str | None
    services: Sequence[str] | None
    image: str | None
    runtime: str | None
    scan_command: str | None
    semgrep_rules: str | None
    venv: str | None
    reports: Sequence[str] | None  # paths and patterns
    importance: Importance | None


def find(context: Context, text: str) -> Repository:
    """The project's repository that `text` names, or a new one that is not yet stored."""
    known = context.store.repositories.all()
    if text in known:
        return known[text]
    repository = identify(text, context.settings.forge, _allowed(context))
    return known.get(repository.name) or _check_token_limits(context, repository)


def add(context: Context, text: str, **settings: Unpack[RepositorySettings]) -> Base:
    """Adds a repository or changes its settings, once its base branch proves to be there."""
    changes = checked(context, settings)
    before = find(context, text)
    repository = replace(before, **changes)
    if context.is_limited:
        for service in sorted({*repository.services} - {*before.services}):
            check_given(service)
    report_patterns.check_owner(repository)
    base = fetch(context, repository)
    context.store.repositories.save(base.repository)
    save_code_owners(context, base)
    return base


def checked(context: Context, settings: RepositorySettings) -> dict[str, object]:
    """The fields of a `Repository` that these settings change."""
    allowed = _allowed(context)
    rules = Path(settings.get("semgrep_rules") or "")
    if rules.is_absolute() and not _exists(_allowed_path(rules, allowed)):
        raise InputError(f"{rules}: no such file or folder")
    changes: dict[str, object] = {
        name: value or None for name, value in settings.items() if isinstance(value, str)
    }
    if venv := settings.get("venv"):
        changes["venv"] = _venv(Path(venv), allowed)
    if (reports := settings.get("reports")) is not None:
        changes["reports"] = tuple(_report(Path(text), allowed) for text in reports if text)
    if (services := settings.get("services")) is not None:
        changes["services"] = tuple(map(_service, filter(None, services)))
    return changes


def on_forge(context: Context) -> dict[str, Repository]:
    """The project's repositories by "owner/name" in lower case, as GitHub ignores case."""
    known = context.store.repositories.all().values()
    return {one.slug.lower(): one for one in known if one.slug}


def remove(context: Context, text: str) -> Repository:
    repository = find(context, text)
    if repository.name not in context.store.repositories.all():
        raise NotFoundError(
            f"{text}: not in project {context.project.id}; see `cypherfix repo list`"
        )
    context.store.repositories.remove(repository.name)
    return repository


def fetch(context: Context, repository: Repository) -> Base:
    """The base branch as it was when this command first looked."""
    if repository.name not in context.bases:
        mirror = Mirror(context.home.mirrors, repository)
        with waiting(f"the fetch of {repository.name}"):
            context.bases[repository.name] = mirror.update(context.settings.forge)
    base = context.bases[repository.name]
    if repository.branch is None:
        repository = replace(repository, default_branch=base.branch)
    return replace(base, repository=repository)


def save_code_owners(context: Context, base: Base) -> None:
    mirror = Mirror(context.home.mirrors, base.repository)
    found = read_code_owners(mirror, base, context.settings.forge)
    context.store.code_owners.save(base.repository.name, found)


def tree(context: Context, repository: Repository) -> Tree:
    """The base's files, checked out once for this command."""
    if repository.name not in context.trees:
        base = fetch(context, repository)
        context.tell(f"Reading {repository.name} at {base.branch} ({base.commit[:8]})")
        checkout = check_out(Mirror(context.home.mirrors, repository), base.commit, context.work)
        context.trees[repository.name] = context.enter_context(checkout)
    return context.trees[repository.name]


class LazyTree:
    """A repository's files, fetched on first use: a triage reads few of a large project's."""

    def __init__(self, context: Context, repository: Repository) -> None:
        self._context = context
        self._repository = repository

    @property
    def paths(self) -> Collection[str]:
        return tree(self._context, self._repository).paths

    @property
    def misnamed(self) -> Collection[str]:
        return tree(self._context, self._repository).misnamed

    def read(self, path: str) -> bytes | None:
        return tree(self._context, self._repository).read(path)


def for_testing(repository: Repository, test_command: str | None = None) -> Repository:
    """With this run's test command, and the working tree's own environment if none was set."""
    beside = (Path(repository.url, name) for name in _VENV_NAMES if repository.url.startswith("/"))
    # A link could be committed, and point at any environment on this machine.
    own = (str(v) for v in beside if not v.is_symlink() and (v / "pyvenv.cfg").is_file())
    return replace(
        repository,
        test_command=test_command or repository.test_command,
        venv=repository.venv or next(own, None),
    )


def identify(text: str, forge: Forge, allowed: Allowed = None) -> Repository:
    if text.startswith("file://"):
        return _local(Path("/", unquote(text.removeprefix("file://").partition("/")[2])), allowed)
    if "://" in text:
        return _remote(text, text, forge)
    if allowed is None:
        with suppress(RuntimeError):  # `~` before a name that is no user's
            if _exists(path := Path(text).expanduser()):
                return _local(path, allowed)
    elif text.startswith(("/", ".", "~")):  # by its form, so that the disk gives nothing away
        return _local(Path(text), allowed)
    if scp_style := _SCP_STYLE.fullmatch(text):
        return _remote(text, f"ssh://{scp_style[1]}/{scp_style[2]}", forge)
    if _SLUG.fullmatch(text):
        return hosted(text, forge)
    raise InputError(f"{mask(text)}: no such folder, and not a git URL or owner/name")


def hosted(slug: str, forge: Forge) -> Repository:
    url = f"{forge.web_url}/{slug.removesuffix('.git')}.git"
    return _remote(url, url, forge)


def _check_token_limits(context: Context, repository: Repository) -> Repository:
    """A limited token may name what is on a forge that it was given, and else what is public."""
    forge, url = context.settings.forge, repository.url
    if not context.is_limited or url.startswith("/"):
        return repository
    if repository.slug and not forge.public_only:
        host = urlsplit(forge.web_url).hostname
        starts = (f"{forge.web_url}/", f"git@{host}:", f"ssh://git@{host}/")
        if url.rstrip("/").removesuffix(".git") in (start + repository.slug for start in starts):
            return repository
    check_given(url)
    return replace(repository, public_only=True)


def _venv(path: Path, allowed: Allowed) -> str:
    if not _exists((resolved := _allowed_path(path, allowed)) / "pyvenv.cfg"):
        raise InputError(f"{path}: not a Python virtual environment (it has no pyvenv.cfg)")
    return str(resolved)


def _report(path: Path, allowed: Allowed) -> str:
    """Absolute, as `report_patterns` reads it. Only a pattern may match nothing yet."""
    if not report_patterns.is_pattern(str(path)):
        if not _exists(resolved := _allowed_path(path, allowed)):
            raise InputError(f"{path}: no such file or folder")
        return report_patterns.literally(resolved)
    folder, rest = report_patterns.split(path)
    return str(report_patterns.literally(_allowed_path(folder, allowed)) / rest)


def _service(text: str) -> str:
    if not (parts := _SERVICE.fullmatch(text)) or not 1024 <= int(parts[1]) < 2**16:
        raise InputError(f"{mask(text)}: not a HOST:PORT with a port from 1024 to 65535")
    return text


def _allowed(context: Context) -> Allowed:
    return context.settings.cypherfix_allowed_folders if context.is_server else None


def _is_within(path: Path, allowed: Allowed) -> bool:
    return allowed is None or any(map(path.is_relative_to, allowed))


def _allowed_path(path: Path, allowed: Allowed) -> Path:
    """With its links resolved. The refusal is the same whether or not anything is there."""
    if "\0" not in str(path) and (allowed is None or path.is_absolute()):
        resolved = Path(os.path.realpath(path))
        if _is_within(resolved, allowed):
            return resolved
    raise InputError(
        f"{path}: not an absolute path below a folder that the server allows;"
        " see `cypherfix serve --allow-folder`"
    )


def _local(path: Path, allowed: Allowed) -> Repository:
    path = _allowed_path(path, allowed)
    for folder in (path, *path.parents):
        if _is_within(folder, allowed) and (_exists(folder / ".git") or _is_bare(folder)):
            return Repository(name=str(folder), url=str(folder))
    raise InputError(f"{path}: not in a git repository; run `git init` there and commit the code")


def _is_bare(folder: Path) -> bool:
    return folder.name != ".git" and all(_exists(folder / name) for name in ("HEAD", "objects"))


def _remote(url: str, spelled_out: str, forge: Forge) -> Repository:
    try:
        address = urlsplit(spelled_out)
    except ValueError:
        raise InputError(f"{mask(url)}: not a git URL") from None
    if address.password or (address.username and address.scheme != "ssh"):
        raise InputError(
            f"the URL for {address.hostname} holds a credential; leave it out and set GITHUB_TOKEN"
        )
    if address.scheme not in _SCHEMES or not address.hostname:
        raise InputError(f"{url}: not a git URL (it may start with {', '.join(_SCHEMES)})")
    if address.scheme == "ssh" and address.hostname == urlsplit(forge.web_url).hostname:
        path = address.path.lstrip("/")
    else:
        path = url.removeprefix(f"{forge.web_url}/")
    if _SLUG.fullmatch(slug := path.rstrip("/").removesuffix(".git")):
        public_only = forge.public_only and url.startswith(f"{forge.web_url}/")
        return Repository(name=slug, url=url, slug=slug, public_only=public_only)
    return Repository(name=url, url=url)
