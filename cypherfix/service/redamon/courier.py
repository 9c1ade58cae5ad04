"""While a server runs, carries every change of a remediation to RedAmon."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cypherfix.service import redamon
from cypherfix.service.context import Context
from cypherfix.service.projects import tenant
from cypherfix_core.errors import CypherFixError
from cypherfix_core.home import Home
from cypherfix_core.settings import Settings
from cypherfix_core.store.projects import project_ids

ROUND_SECONDS = 2

_log = logging.getLogger(__name__)


class Courier:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._delivered: dict[str, object] = {}  # by project, its stamp at the time
        self._complaints: dict[str, str] = {}

    def make_round(self) -> None:
        for project_id in project_ids(self._home):
            with Context(self._home, tenant(self._home, project_id)) as context:
                self._deliver(context)

    def _deliver(self, context: Context) -> None:
        key, stamp = context.project.id, context.store.twins.stamp()
        if stamp == self._delivered.get(key):
            return
        try:
            redamon.push(context)
        except CypherFixError as error:
            if self._complaints.get(key) != str(error):  # one line for an outage, however long
                _log.warning("project %s: %s", key, error)
            self._complaints[key] = str(error)
        else:
            self._delivered[key] = stamp
            self._complaints.pop(key, None)


@contextmanager
def delivering(home: Home) -> Iterator[None]:
    over, courier = threading.Event(), Courier(home)

    def go_round() -> None:
        while not over.wait(ROUND_SECONDS):
            try:
                courier.make_round()
            except Exception:  # the next round may fare better, and nobody else would make it
                _log.exception("RedAmon's rows could not be brought up to date")

    if Settings().webapp_api_url:
        threading.Thread(target=go_round, name="redamon-courier", daemon=True).start()
    try:
        yield
    finally:
        over.set()
