"""Adds all of an owner's repositories to a project, without cloning any."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Unpack

from msgspec import Struct
from msgspec.structs import replace

from codefix.publishing.listings import ListedRepository, Listings
from codefix.publishing.pace import RateLimiter
from cypherfix.service.context import Context
from cypherfix.service.setup import repositories
from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.records.repositories import Repository


class Added(Struct, frozen=True):
    new: list[Repository]
    known: list[Repository]  # were in the project already
    left_out: dict[str, list[str]]  # names, by the reason


def add(
    context: Context,
    owner: str,
    match: Sequence[str] = (),
    exclude: Sequence[str] = (),
    **settings: Unpack[repositories.RepositorySettings],
) -> Added:
    """`match` and `exclude` are globs of names. Nothing is stored unless the listing is whole."""
    if "/" in owner:
        raise InputError(f"{mask(owner)}: --org takes an owner alone; narrow it with --match")
    changes = repositories.checked(context, settings)
    forge = context.settings.forge
    listings = Listings(forge, owner, RateLimiter(context.home, forge))
    chosen, left_out = [], defaultdict(list)
    for listed in listings.repositories(listings.account()):
        if reason := _why_left_out(listed, match, exclude, listings):
            left_out[reason].append(listed.full_name)
        else:
            chosen.append(listed)
    if not chosen:
        counts = ", ".join(f"{len(names)} {reason}" for reason, names in left_out.items())
        step = "--match and --exclude" if match or exclude else "the credential's access"
        raise InputError(f"{owner}: no repository to add ({counts or 'none seen'}); check {step}")

    added = Added([], [], dict(left_out))
    with context.store.transaction():
        known = repositories.on_forge(context)
        for listed in chosen:
            before = known.get(listed.full_name.lower())
            repository = before or repositories.hosted(listed.full_name, forge)
            repository = replace(repository, default_branch=listed.default_branch, **changes)
            context.store.repositories.save(repository)
            (added.known if before else added.new).append(repository)
    return added


def _why_left_out(
    listed: ListedRepository, match: Sequence[str], exclude: Sequence[str], listings: Listings
) -> str | None:
    reasons = {
        "not matched": bool(match) and not _is_among(listed, match),
        "excluded": _is_among(listed, exclude),
        "disabled": listed.disabled,
        "archived": listed.archived,
        "forked": listed.fork,
    }
    reason = next((reason for reason, holds in reasons.items() if holds), None)
    return reason or ("empty" if listings.is_empty(listed) else None)


def _is_among(listed: ListedRepository, patterns: Sequence[str]) -> bool:
    return any(
        fnmatchcase((listed.full_name if "/" in pattern else listed.name).lower(), pattern.lower())
        for pattern in patterns
    )
