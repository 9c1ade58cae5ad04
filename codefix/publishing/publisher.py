"""The only code that writes to a user's repository."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from codefix.git.base import Base
from codefix.git.mirror import Mirror
from codefix.packages.catalog import is_manifest
from codefix.publishing.branches import Branches, BranchTakenError, NewCommit, UnmergeableError
from codefix.publishing.grouping import WHOLE_FILE, ChangeExtent, HunkSpan, conflict_groups
from codefix.publishing.interface import NotPublished, Published
from codefix.publishing.pace import RateLimiter
from codefix.publishing.text import BranchChange, Wording
from codefix.session.jobs import CompetingPullRequest
from cypherfix_core.home import Home
from cypherfix_core.records.changes import Change, Check, Result
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.forges import Forge, SigningKey
from cypherfix_core.records.repositories import Repository

if TYPE_CHECKING:
    from codefix.publishing.signing import Signer
    from codefix.publishing.submitting import PullRequestSubmitter


class Publisher:
    """Serves one campaign, one call at a time."""

    def __init__(self, home: Home, forge: Forge, signing_key: SigningKey | None = None) -> None:
        self._home = home
        self._forge = forge
        self._signing_key = signing_key
        self._pace = RateLimiter(home, forge)
        self._branches: dict[Base, Branches] = {}
        self._submitters: dict[Repository, PullRequestSubmitter] = {}

    def group(
        self, base: Base, changes: Sequence[Change], published_on: Mapping[str, str]
    ) -> list[list[ChangeExtent]]:
        """Sorts changes into those that must share a branch."""
        ties = [tie for one in changes for tie in (*one.paths, one.manifests) if tie]
        if len(ties) == len(set(ties)) and not published_on:  # by far the commonest case
            return [[ChangeExtent(change.remediation_id, (), None)] for change in changes]
        if published_on:  # another campaign may have pushed since we looked
            self._branches.pop(base, None)
        branches = self._branches_of(base)
        extents = []
        for change in changes:
            branch = published_on.get(change.remediation_id)
            branch = branch if branch in branches.heads else None
            extents.append(ChangeExtent(change.remediation_id, _spans(change, branches), branch))
        return conflict_groups(extents)

    def publish(
        self, base: Base, branch: str, entries: Sequence[BranchChange]
    ) -> Published | NotPublished:
        """Blocks for as long as the credential's pace demands; see `Pace.wait`."""
        repository = base.repository

        def push(wording: Wording) -> None:
            commits = [
                NewCommit(
                    wording.commit_message(one), one.change.patch, bool(one.change.further_revision)
                )
                for one in entries
            ]
            self._branches_of(base).push(branch, commits)

        try:
            if repository.slug and self._forge.has_credentials:
                return self._submitter(repository).submit(base, branch, entries, push)
            # Who can read a remote repository, only its forge could tell.
            policy, is_local = repository.pull_policy, repository.url.startswith("/")
            push(Wording(policy.title, is_detailed=policy.public_details or is_local))
        except BranchTakenError as error:
            return NotPublished(str(error))
        return Published(None, "set GITHUB_TOKEN to get a pull request" if repository.slug else "")

    def competitors(self, base: Base) -> list[CompetingPullRequest]:
        if not base.repository.slug or not self._forge.has_credentials:
            return []
        return self._submitter(base.repository).competitors(base)

    def merge(self, base: Base, branches: Sequence[str]) -> bytes | Check:
        """The branches as one patch, or the check that says why there is nothing to test."""
        self._branches.pop(base, None)
        try:
            patch = self._branches_of(base).merge(branches)
        except UnmergeableError as error:
            return Check("tests", Result.FAILED, str(error))
        return patch or Check("tests", Result.SKIPPED, "they are all in the base already")

    def _branches_of(self, base: Base) -> Branches:
        if base not in self._branches:
            mirror = Mirror(self._home.publisher_mirrors, base.repository)
            mirror.ensure(base.commit, self._forge, Mirror(self._home.mirrors, base.repository))
            self._branches[base] = Branches(mirror, base, self._forge, self._signer(base))
        return self._branches[base]

    def _signer(self, base: Base) -> "Signer | None":
        if not self._signing_key:
            return None
        from codefix.publishing.signing import Signer  # PyGithub is slow to import

        is_hosted = bool(base.repository.slug)
        return Signer(self._signing_key, self._home, self._forge, is_hosted=is_hosted)

    def _submitter(self, repository: Repository) -> "PullRequestSubmitter":
        from codefix.publishing.submitting import PullRequestSubmitter  # PyGithub is slow to import

        if repository not in self._submitters:
            self._submitters[repository] = PullRequestSubmitter(
                self._home, self._forge, repository, self._pace
            )
        return self._submitters[repository]


def _spans(change: Change, branches: Branches) -> tuple[HunkSpan, ...]:
    """Where it can conflict. None of them, if it no longer applies to the base."""
    spans = branches.spans(change)
    if change.is_shared_upgrade:  # it may apply only on top of others, and can be made again
        whole = (HunkSpan(path, *WHOLE_FILE) for path in change.paths)
        return *(spans or whole), HunkSpan(f"\0{change.manifests}", 0, 0)
    if change.is_tool_upgrade:  # it stands alone, bar those of its family, which make the same step
        steps = [change.patch, change.majors] if change.majors else [change.patch]
        return tuple(HunkSpan(f"\0{fingerprint(change.manifests, one)}", 0, 0) for one in steps)
    if change.stands_alone and spans:
        in_code = (one for one in spans if not is_manifest(one.path.partition("\0")[0]))
        return *in_code, HunkSpan(f"\0{change.remediation_id}", 0, 0)
    return spans or ()
