"""Asks the forge which commits another repository's tags and branches name."""

from pathlib import Path

from codefix.git.command import GitError, git_remote
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository

GITHUB = "https://github.com"


def require_source_of_actions(forge: Forge, repository: Repository) -> None:
    """On any other server, `actions/checkout` could be a stranger's repository of that name."""
    if forge.is_gitea:
        raise GitError("the forge is not GitHub, so its runners may take actions from elsewhere")
    is_hosted = repository.slug or repository.url.startswith(f"{forge.web_url}/")
    if not is_hosted and not (forge.web_url == GITHUB and forge.has_credentials):
        raise GitError("the repository is not on the forge; name it as owner/name")


def list_refs(folder: Path, forge: Forge, slug: str) -> dict[str, str]:
    """The commit of each, such as `refs/tags/v4`. An annotated tag is followed to its commit."""
    url = f"{forge.web_url}/{slug}.git"
    request = "ls-remote", "--tags", "--heads", "--", url
    listing = git_remote(folder, url, forge, *request, public_only=forge.public_only)
    rows = (line.split("\t") for line in listing.decode(errors="replace").split("\n")[:-1])
    in_order = sorted(rows, key=lambda row: row[1].endswith("^{}"))
    return {name.removesuffix("^{}"): commit for commit, name in in_order}
