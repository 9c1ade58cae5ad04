"""What runs a campaign's sessions and pushes. On a cluster, actors do."""

from typing import Protocol

from codefix.git.base import Base
from codefix.publishing.interface import AsyncPublisher
from codefix.session.jobs import CompetingPullRequest, Job
from cypherfix_core.records.campaigns import SessionOutcome
from cypherfix_core.records.changes import Change, Check
from cypherfix_core.records.findings import Location
from cypherfix_core.records.repositories import Repository


class Executor(AsyncPublisher, Protocol):
    """Whatever goes wrong in one of these calls is raised as a `CypherFixError`."""

    async def start(self) -> None:
        """Checks once what would otherwise fail in every session."""

    async def fetch(self, repository: Repository, known: Base | None) -> Base: ...

    async def check_access(self, base: Base) -> None:
        """Raises if a change to this remote repository could not be pushed or merged."""

    async def close(self) -> None:
        """Ends whatever is still at work, and removes its files."""

    async def fix(self, job: Job) -> Change | SessionOutcome:
        """`run_session`, as soon as there is room for another. Jobs start in the order asked."""

    async def competitors(self, base: Base) -> list[CompetingPullRequest]: ...

    async def try_merged(
        self, base: Base, patch: bytes, secrets_at: tuple[Location, ...]
    ) -> Check: ...
