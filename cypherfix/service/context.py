"""What one command or request works with. Its parts load when needed, as some take seconds."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.home import Home
from cypherfix_core.records.projects import DEFAULT_OWNER, Preferences, Profile
from cypherfix_core.records.repositories import Project, Tree
from cypherfix_core.waiting import waiting

if TYPE_CHECKING:
    from codefix.git.base import Base
    from cypherfix_core.connections import Keyring
    from cypherfix_core.llm.routes import ModelConfig
    from cypherfix_core.settings import Settings
    from cypherfix_core.store import Store


class Context(ExitStack):
    def __init__(
        self,
        home: Home,
        project: Project,
        tell: Callable[[str], None] = lambda _: None,
        *,
        caller: str | None = None,  # who asks, when it is by way of the server
        is_limited: bool = False,  # to this project, and so to public addresses
    ) -> None:
        super().__init__()
        self.home = home
        self.project = project
        self.is_server = caller is not None
        self.is_limited = is_limited
        # Named in the log beside what they decide. "Paused by default" would mislead.
        self.who = caller or ("the operator" if project.user == DEFAULT_OWNER else project.user)
        self.tell = tell  # takes a line of progress
        self.wants_dashboard = False  # in a cluster of its own
        self.has_pulled = False  # from RedAmon, which one command or request does once
        self.is_read_only = False  # set before the store is first used
        self.bases: dict[str, Base] = {}  # by repository, so that each is fetched once
        self.trees: dict[str, Tree] = {}

    @cached_property
    def store(self) -> "Store":
        from cypherfix_core.store import Store

        store = Store(self.home, self.project.id, is_read_only=self.is_read_only)
        # Whoever looks first after a rule's end date returns its findings, so no timer is needed.
        if not self.is_read_only and store.standing_rules.ended():
            from cypherfix.service.triaging.ranking import end_lapsed_rules

            end_lapsed_rules(store)
        return store

    @cached_property
    def environment(self) -> "Settings":
        """The operator's settings, without the project's."""
        from cypherfix_core.settings import Settings

        return Settings()

    @cached_property
    def keyring(self) -> "Keyring":
        from cypherfix_core.connections import Keyring

        return Keyring(self.home, self.project.id, self.environment)

    @cached_property
    def settings(self) -> "Settings":
        return self.keyring.settings(self.store.profile.get())

    @property
    def preferences(self) -> Preferences:
        return self.store.profile.preferences()

    def save_profile(self, profile: Profile) -> None:
        self.store.profile.save(profile)
        self.forget_settings()

    def forget_settings(self) -> None:
        vars(self).pop("settings", None)

    @cached_property
    def work(self) -> Path:
        from codefix.workspace.work_folder import work_folder

        try:
            return self.enter_context(work_folder(self.home.work))
        except OSError as error:
            step = "set CYPHERFIX_HOME or CYPHERFIX_REPOS_BASE"
            raise InputError(f"{self.home.work}: {error.strerror}; {step}") from error

    def model_config(self, name: str) -> "ModelConfig":
        from cypherfix_core.llm.endpoint import settings_for
        from cypherfix_core.llm.routes import configure

        if name.startswith(("custom/", "instance/")):
            return self.keyring.custom_model(self.store.profile.get(), name)
        return configure(name, settings_for(name, self.settings, self.home))

    def need_cluster(self) -> None:
        """The one that this process is in, else RAY_ADDRESS's, else a server's, else its own."""
        with waiting("Ray to start"):  # even importing it takes seconds
            self._connect()

    def _connect(self) -> None:
        from actors import cluster, existing
        from cypherfix.service.server.presence import running_server

        if cluster.is_connected():
            return
        if self.is_server:
            raise CypherFixError("this server is not on Ray; start it with `cypherfix serve`")
        _ = self.work  # entered first, so that it is removed after the last actor has gone
        if existing.is_named():
            self.tell("Joining the cluster that RAY_ADDRESS names")
            self.enter_context(existing.existing_cluster(self.work))
        elif server := running_server(self.home):
            self.tell(f"Joining the server at {server.url}")
            self.enter_context(cluster.joined(server.cluster))
        else:
            self.tell("Starting Ray")
            self.enter_context(cluster.local_cluster(dashboard=self.wants_dashboard))
