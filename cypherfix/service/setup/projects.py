"""Projects and their settings, including those for pull requests."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct, convert
from msgspec.structs import asdict, replace

from codefix.publishing.text import check_template
from cypherfix.service import notifications
from cypherfix.service.context import Context
from cypherfix_core.errors import ConflictError, InputError, NotFoundError
from cypherfix_core.home import Home
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.forges import PullPolicy
from cypherfix_core.records.projects import Preferences, Profile
from cypherfix_core.records.repositories import Project
from cypherfix_core.store import Store
from cypherfix_core.store.projects import project_ids
from sandbox.folders import remove_tree

_PART = r"\w[\w+-]*(?:\.[\w+-]+)*(?<!\.lock)"
_BRANCH = re.compile(rf"{_PART}(?:/{_PART})*")
_LONGEST_BRANCH = 200
MAX_OPEN_PULLS = 1_000
MAX_REVISIONS = 100
MAX_REVISION_BUDGET_USD = 1_000_000
MOST_NAMES = 15  # GitHub asks no more reviewers than that
LONGEST_LABEL = 50

_REVIEWER = re.compile(r"\w[\w.-]{0,99}(/\w[\w.-]{0,99})?", re.ASCII)


def owner_of(home: Home, project_id: str) -> str:
    """The user whose nodes a triage reads in Neo4j."""
    return Store(home, project_id).profile.get().owner


def tenant(home: Home, project_id: str) -> Project:
    return Project(project_id, owner_of(home, project_id))


def require(context: Context) -> None:
    if context.project.id not in project_ids(context.home):
        raise NotFoundError(f"{context.project.id}: no such project")


def create(context: Context, values: Mapping[str, Any]) -> None:
    with context.store.transaction():
        if context.project.id in project_ids(context.home):
            raise ConflictError(f"{context.project.id}: there is such a project already")
        update(context, values)


def update(context: Context, values: Mapping[str, Any]) -> None:
    """By the names of the fields of `Profile`, `Preferences` and `Settings`. Empty means unset."""
    try:
        with context.store.transaction():
            before = context.store.profile.get()
            connections = context.keyring.changed(
                before.connections, values, is_limited=context.is_limited
            )
            about = _given(values, Profile(), ("name", "owner"))
            context.save_profile(replace(before, connections=connections, **about))
            changes = _given(values, Preferences(), Preferences.__struct_fields__)
            policy = _changed_policy(before.preferences.pull_policy, values)
            _save_preferences(context, changes | {"pull_policy": policy})
            if "webhook_url" in values:
                notifications.set_webhook(context, values["webhook_url"])
    finally:
        context.forget_settings()


def delete(context: Context) -> None:
    """With its rows, tokens, uploads and demo. What was published elsewhere stays."""
    from cypherfix.service.triaging import uploads  # it loads every reader

    store = context.store
    with store.transaction():
        if store.campaigns.live() or store.triages.live():
            raise ConflictError(f"{context.project.id}: a campaign or triage is running; stop it")
        store.profile.erase_project()
    uploads.remove_all(context)
    remove_tree(demo_folder(context))


def demo_folder(context: Context) -> Path:
    """One for each project, as making the shop afresh takes its branches away."""
    own = "" if context.project.id == "demo" else fingerprint(context.project.id)
    return context.home.root / "demo" / own / "bookshop"


def _given(values: Mapping[str, Any], unset: Struct, names: tuple[str, ...]) -> dict[str, Any]:
    return {
        name: asdict(unset)[name] if values[name] in (None, "") else values[name]
        for name in values.keys() & names
    }


def _save_preferences(context: Context, changes: Mapping[str, Any]) -> None:
    from cypherfix.service.setup.repositories import find

    wanted = replace(context.preferences, **changes)
    prefix = wanted.branch_prefix
    # Every branch that starts so is taken for ours, so `m` must not claim `main`.
    if not prefix.endswith(("/", "-", "_")) or not _is_branch(prefix + "x"):
        raise InputError("branch prefix: not the start of a branch's name that ends in / - or _")
    if "default_branch" in changes and not _is_branch(wanted.default_branch or "main"):
        raise InputError("default branch: not a branch's name")
    if wanted.default_repo and changes.keys() & {"default_repo", "default_branch"}:
        repository = find(context, wanted.default_repo)
        if "default_branch" in changes or not context.preferences.default_repo:
            branch = changes.get("default_branch", wanted.default_branch or repository.branch)
            repository = replace(repository, branch=branch)
        context.store.repositories.save(repository)
        wanted = replace(wanted, default_repo=repository.name)
    context.save_profile(replace(context.store.profile.get(), preferences=wanted))


def _is_branch(name: str) -> bool:
    return len(name) <= _LONGEST_BRANCH and bool(_BRANCH.fullmatch(name))


def policy_fields(policy: PullPolicy) -> dict[str, Any]:
    """Among a project's settings, the name of each starts with `pr_`."""
    return {f"pr_{name}": value for name, value in asdict(policy).items()}


def _changed_policy(before: PullPolicy, values: Mapping[str, Any]) -> PullPolicy:
    """A value that is not given stays, and an empty one goes back to its default."""
    wanted = {
        name.removeprefix("pr_"): value
        for name, old in policy_fields(before).items()
        if (value := values.get(name, old)) not in (None, "")
    }
    wanted["labels"] = _distinct([name.strip() for name in wanted.get("labels", ())])
    wanted["reviewers"] = _distinct([name.lstrip("@") for name in wanted.get("reviewers", ())])
    _check_policy(policy := convert(wanted, PullPolicy))
    return policy


def _distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))


def _check_policy(policy: PullPolicy) -> None:
    check_template(policy.title)
    if not 1 <= policy.max_open <= MAX_OPEN_PULLS:
        raise InputError(f"open pull requests: the cap must be from 1 to {MAX_OPEN_PULLS}")
    if not 0 <= policy.max_revisions <= MAX_REVISIONS:
        raise InputError(f"revisions: the cap must be from 0 to {MAX_REVISIONS}")
    if not 0 <= policy.revision_budget_usd <= MAX_REVISION_BUDGET_USD:
        raise InputError(f"revisions: the budget must be from $0 to ${MAX_REVISION_BUDGET_USD:,}")
    if max(len(policy.labels), len(policy.reviewers)) > MOST_NAMES:
        raise InputError(f"pull requests: take at most {MOST_NAMES} labels, and as many reviewers")
    if not all(len(name) <= LONGEST_LABEL and name.isprintable() for name in policy.labels):
        raise InputError(f"label: not one line of at most {LONGEST_LABEL} characters")
    if not all(map(_REVIEWER.fullmatch, policy.reviewers)):
        raise InputError("reviewer: not a login, or a team as ORGANIZATION/TEAM")
