"""What one command works with. Each part is loaded when first needed, as some take seconds."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project, Tree

if TYPE_CHECKING:
    from codefix.git.mirror import Base
    from cypherfix_core.settings import Settings
    from cypherfix_core.store import Store


class Context(ExitStack):
    def __init__(
        self, home: Home, project: Project, tell: Callable[[str], None] = lambda _: None
    ) -> None:
        super().__init__()
        self.home = home
        self.project = project
        self.who = project.user  # named in the log beside what they decide
        self.tell = tell  # takes a line of progress
        self.bases: dict[str, Base] = {}  # by repository, so that each is fetched once
        self.trees: dict[str, Tree] = {}
        self._has_cluster = False

    @cached_property
    def store(self) -> "Store":
        from cypherfix_core.store import Store

        return Store(self.home, self.project.id)

    @cached_property
    def settings(self) -> "Settings":
        from cypherfix_core.settings import Settings

        return Settings()

    @cached_property
    def work(self) -> Path:
        from codefix.work import work_folder

        return self.enter_context(work_folder(self.home.work))

    def need_cluster(self) -> None:
        if not self._has_cluster:
            _ = self.work  # entered first, so that it is removed after the last actor has gone
            self.tell("Starting Ray")
            from actors.cluster import local_cluster

            self.enter_context(local_cluster())
            self._has_cluster = True
