"""Closes a pull request of ours that is no longer needed, unless a person has a part in it."""

from filelock import FileLock, Timeout

from codefix.git.base import Base
from codefix.git.mirror import Mirror
from codefix.publishing.api import Api
from codefix.publishing.branches import Branches, BranchHead
from codefix.publishing.comments import Comments
from codefix.publishing.pull_requests import Pull, PullRequests
from codefix.publishing.queue import publishing_lock
from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge, PullStatus

_WHY = (
    "CypherFix closed this, because its findings were fixed another way: they are gone from the"
    " base branch at {}. If you reopen it, it stays open."
)


def close_superseded(home: Home, forge: Forge, base: Base, api: Api, seen: Pull) -> Pull | None:
    """Returns it as it then is, or None if it was left as it was."""
    try:
        with FileLock(publishing_lock(home, base.repository), timeout=0):
            return _close(home, forge, base, api, seen)
    except Timeout:  # a campaign may be adding a change to it
        return None


def _close(home: Home, forge: Forge, base: Base, api: Api, seen: Pull) -> Pull | None:
    pulls = PullRequests(api, base.repository.branch_prefix)
    mirror = Mirror(home.publisher_mirrors, base.repository)

    def head() -> BranchHead | None:
        return Branches(mirror, base, forge).heads.get(seen.head.ref)

    if not (before := head()) or not before.is_ours:
        return None
    # If it was merged a moment ago, that is why its findings are gone.
    pull = pulls.numbered(seen.number)
    if not pull or (pull.status, pull.body) != (PullStatus.OPEN, seen.body):
        return None
    closed = pulls.withdraw(pull, why := _WHY.format(base.commit))
    if closed.status is not PullStatus.CLOSED:
        return None
    if head() not in (before, None):  # unlike a push, a closing cannot be made to depend on it
        pulls.restore(pull)
        return None
    Comments(api).post_once(pull.number, f"closed/{base.commit}", why)
    return closed
