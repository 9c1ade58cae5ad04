"""Finds out, before a session is paid for, whether its change could be pushed and merged."""

import re
from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct

from codefix.git.base import Base
from codefix.git.command import GitError, git_remote
from codefix.git.mirror import Mirror
from codefix.publishing.api import Api
from codefix.publishing.pace import RateLimiter
from codefix.publishing.signing import Signer
from cypherfix_core.errors import CypherFixError
from cypherfix_core.github.transport import LimitedError, RefusedError, UnansweredError
from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge, SigningKey

_SOME_ID = "0" * 12
_GLOB = {"**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|", "[!": "[^"}


class _Protection(Struct):
    """What we know of one branch, in the form of Gitea's rules."""

    rule_name: str = ""
    enable_push: bool = True
    require_signed_commits: bool = False


class _Rule(Struct):
    type: str
    ruleset_id: int = 0


class _Ruleset(Struct):
    current_user_can_bypass: str = ""


class _Setting(Struct):
    enabled: bool


def check_access(home: Home, forge: Forge, key: SigningKey | None, base: Base) -> None:
    """Raises with the remedy. An API that does not answer, or hides its rules, stops nothing."""
    repository = base.repository
    branch = repository.branch_prefix + _SOME_ID
    _rehearse_push(Mirror(home.mirrors, repository), forge, base, branch)
    if not (repository.slug and forge.has_credentials):
        return
    with suppress(LimitedError, UnansweredError):
        email = key and Signer(key, home, forge, is_hosted=True).email
        api = Api(forge, repository.slug, RateLimiter(home, forge))
        protections = _on_gitea if forge.is_gitea else _on_github
        of_base, of_ours = protections(api, base.branch, branch)
        ours = f"{repository.branch_prefix}*"
        if not of_ours.enable_push:
            raise CypherFixError(
                f"{repository.name}: a rule forbids pushing to {ours};"
                " exempt those branches, or give the project another branch prefix"
            )
        for name, protection in ((base.branch, of_base), (ours, of_ours)):
            if protection.require_signed_commits and not email:
                raise CypherFixError(
                    f"{repository.name}: requires signed commits on {name};"
                    " set CYPHERFIX_SIGNING_KEY to an SSH key"
                )


def _rehearse_push(mirror: Mirror, forge: Forge, base: Base, branch: str) -> None:
    """Asks git and not the API, which tells what an account may do, but not what its token may."""
    url = base.repository.url
    options = "--dry-run", "--force", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"
    push = "push", *options, "--", url, f"{base.commit}:refs/heads/{branch}"
    try:
        git_remote(mirror.path, url, forge, *push, public_only=base.repository.public_only)
    except GitError as error:
        raise GitError(
            f"cannot push ({error}); give the credential write access, or make this a dry run"
        ) from None


def _on_gitea(api: Api, base: str, ours: str) -> tuple[_Protection, _Protection]:
    rules: list[_Protection] = []
    with suppress(RefusedError):  # only the repository's administrators may read them
        rules = api.get("/branch_protections").parsed(list[_Protection])

    def first(branch: str) -> _Protection:
        return next((rule for rule in rules if _matches(rule.rule_name, branch)), _Protection())

    return first(base), first(ours)


def _matches(glob: str, branch: str) -> bool:
    pattern = re.sub(r"\*\*|\[!|[^\w\[\]-]", lambda s: _GLOB.get(s[0], re.escape(s[0])), glob)
    with suppress(re.error):
        return bool(re.fullmatch(pattern, branch))
    return glob == branch


def _on_github(api: Api, base: str, ours: str) -> tuple[_Protection, _Protection]:
    """Rulesets, which anyone may read, and classic protection, which administrators may."""
    is_signed = any(rule.type == "required_signatures" for rule in _rules(api, base))
    with suppress(RefusedError):
        path = f"/branches/{quote(base)}/protection/required_signatures"
        is_signed = is_signed or api.get(path).parsed(_Setting).enabled
    binding = {
        rule.type
        for rule in _rules(api, ours)
        if rule.type in ("creation", "required_signatures") and _binds_us(api, rule)
    }
    return _Protection(require_signed_commits=is_signed), _Protection(
        enable_push="creation" not in binding,
        require_signed_commits="required_signatures" in binding,
    )


def _rules(api: Api, branch: str) -> list[_Rule]:
    with suppress(RefusedError):
        pages = api.pages(f"/rules/branches/{quote(branch)}")
        return [rule for page in pages for rule in page.parsed(list[_Rule])]
    return []


def _binds_us(api: Api, rule: _Rule) -> bool:
    with suppress(RefusedError):
        ruleset = api.get(f"/rulesets/{rule.ruleset_id}").parsed(_Ruleset)
        return ruleset.current_user_can_bypass in ("never", "pull_requests_only")
    return False
