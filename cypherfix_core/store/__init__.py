"""The store: everything that outlives a process."""

from contextlib import AbstractContextManager

from cypherfix_core.home import Home
from cypherfix_core.store.changes import Changes
from cypherfix_core.store.comment_commands import CommentCommands
from cypherfix_core.store.database import open_database
from cypherfix_core.store.events import EventLog
from cypherfix_core.store.findings import Findings, Reviews, Scans
from cypherfix_core.store.projects import (
    CodeOwnersFiles,
    Notifications,
    Profiles,
    RedAmonRows,
    Repositories,
)
from cypherfix_core.store.remediations import Remediations
from cypherfix_core.store.runs import Campaigns, Triages
from cypherfix_core.store.standing_rules import StandingRules


class Store:
    """One project's view of the database. No method reaches another project's rows."""

    def __init__(self, home: Home, project_id: str, *, is_read_only: bool = False) -> None:
        """With `is_read_only`, reading leaves a dismissal stored although its end has come."""
        self.home = home
        self.project_id = project_id
        self._database = open_database(home)
        self.profile = Profiles(self._database, project_id)
        self.notified = Notifications(self._database, project_id)
        self.redamon_rows = RedAmonRows(self._database, project_id)
        self.repositories = Repositories(self._database, project_id)
        self.code_owners = CodeOwnersFiles(self._database, project_id)
        self.findings = Findings(self._database, project_id)
        self.scans = Scans(self._database, project_id)
        self.remediations = Remediations(self._database, project_id, ends_lapsed=not is_read_only)
        self.standing_rules = StandingRules(self._database, project_id)
        self.reviews = Reviews(self._database, project_id)
        self.changes = Changes(self._database, project_id)
        self.comment_commands = CommentCommands(self._database, project_id)
        self.campaigns = Campaigns(self._database, project_id)
        self.triages = Triages(self._database, project_id)
        self.events = EventLog(self._database, project_id)

    def transaction(self) -> AbstractContextManager[object]:
        """Everything that this thread writes inside is stored whole, or not at all."""
        return self._database.writing()
