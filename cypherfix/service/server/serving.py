"""Starts the server on a cluster, and brings its work to rest before it ends."""

import os
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from codefix.workspace.work_folder import work_folder
from cypherfix.service.server.presence import only_server
from cypherfix_core.errors import InputError
from cypherfix_core.home import Home
from cypherfix_core.llm.vllm import SelfHostedModel
from cypherfix_core.records.runs import SHUT_DOWN, State
from cypherfix_core.records.servers import Cluster, Server
from cypherfix_core.settings import Settings
from cypherfix_core.store import Store
from cypherfix_core.store.database import open_database
from cypherfix_core.store.events import AllProjectsLog
from cypherfix_core.store.runs import Runs

REST_SECONDS = 15

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@contextmanager
def serving(
    home: Home, host: str, port: int, folders: Sequence[Path], tell: Callable[[str], None]
) -> Iterator[Server]:
    open_database(home)  # what is wrong with the store is said before Ray starts
    with only_server(home) as announce:
        host = _bindable(host, port)
        _hand_down(home, folders)
        model = SelfHostedModel.wanted(Settings())
        from actors import existing, self_hosted
        from actors.serving import actor_names, deploy

        if model and existing.is_named():
            tell("On a cluster of your own, deploy the model yourself, as `serve_app:model`.")
            model = None
        if model:
            self_hosted.check_machine(model)
        with _cluster(home, model.gpus if model else 0) as cluster:
            deploy(import_module("serve_app").app, host, port, home.root / "logs")
            reachable = _EVERY_ADDRESS.get(host, host)
            name = f"[{reachable}]" if ":" in reachable else reachable
            server = Server(f"http://{name}:{port}", cluster)
            announce(server)
            try:
                with self_hosted.hosting(model, tell) if model else nullcontext():
                    yield server
            finally:
                announce(None)
                bring_to_rest(home, actor_names())


@contextmanager
def _cluster(home: Home, gpus: int) -> Iterator[Cluster]:
    from actors import existing
    from actors.cluster import local_cluster
    from actors.serving import withdraw

    with ExitStack() as stack:
        if existing.is_named():
            work = stack.enter_context(work_folder(home.work))
            cluster = stack.enter_context(existing.existing_cluster(work))
            stack.callback(withdraw)
        else:
            cluster = stack.enter_context(local_cluster(dashboard=True, gpus=gpus))
        yield cluster


def bring_to_rest(home: Home, actors: Sequence[str], seconds: float = REST_SECONDS) -> None:
    """Stops the runs that these actors are named after. Others may be on another cluster."""
    runs: Runs[Any]
    ours: list[tuple[Store, Runs[Any], str]] = []
    for project_id in {project_id for project_id, _ in AllProjectsLog(home).live_runs()}:
        store = Store(home, project_id)
        for runs in (store.campaigns, store.triages):
            with store.transaction():
                for run in runs.live():
                    if any(run.id in name for name in actors):
                        # The next server goes by this reason, and must not undo a pause or a stop.
                        reason = SHUT_DOWN if run.state is State.RUNNING else run.reason
                        runs.ask(run.id, State.STOPPING, reason)
                        ours.append((store, runs, run.id))
    deadline = time.monotonic() + seconds
    for store, runs, run_id in ours:
        while any(run.id == run_id for run in runs.live()):
            if time.monotonic() >= deadline:  # so that nobody need wait for its leases to run out
                with store.transaction():
                    runs.end(run_id, State.STOPPED, runs.wish(run_id)[1])
                    store.remediations.release(run_id)
            time.sleep(0.05)


def _bindable(host: str, port: int) -> str:
    """The host as an address. Serve would share a port with another Serve, and not say so."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].lower()
        raise InputError(f"{host}:{port}: {cause}; choose another --host or --port") from error
    return str(address[0])


def _hand_down(home: Home, folders: Sequence[Path]) -> None:
    """Ray's workers get this process's environment, but not its current folder."""
    allowed = [*Settings().cypherfix_allowed_folders, *(folder.resolve() for folder in folders)]
    for folder in allowed:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder, so it cannot be allowed")
        if os.pathsep in str(folder):
            raise InputError(f"{folder}: an allowed folder's path cannot hold `{os.pathsep}`")
    os.environ["CYPHERFIX_ALLOWED_FOLDERS"] = os.pathsep.join(map(str, allowed))
    os.environ["CYPHERFIX_HOME"] = str(home.root)
    os.environ["CYPHERFIX_REPOS_BASE"] = str(home.clones)
