"""Reads the CODEOWNERS file of a base, so that no change can choose its own reviewers."""

from codefix.git.base import Base
from codefix.git.command import git
from codefix.git.mirror import Mirror
from cypherfix_core.code_owners import GITEA, GITHUB, CodeOwners
from cypherfix_core.records.forges import Forge

MAX_BYTES = 3 * 2**20  # GitHub loads no larger one


def read_code_owners(mirror: Mirror, base: Base, forge: Forge) -> CodeOwners:
    """As its forge would. For a repository that is not on the forge, either kind will do."""
    own, other = (GITEA, GITHUB) if forge.is_gitea else (GITHUB, GITEA)
    places = *own.places, *other.places
    listing = git(mirror.path, "ls-tree", "--long", base.commit, "--", *places).decode()
    entries = map(str.split, listing.splitlines())
    # Not folders, links or submodules.
    sizes = {path: int(size) for mode, _, _, size, path in entries if mode.startswith("100")}
    for syntax in [own] if base.repository.slug else [own, other]:
        if place := next((one for one in syntax.places if one in sizes), None):
            if sizes[place] > MAX_BYTES:
                break
            return syntax.parse(git(mirror.path, "cat-file", "blob", f"{base.commit}:{place}"))
    return CodeOwners()
