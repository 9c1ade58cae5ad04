"""While a server runs, carries every change of a remediation to RedAmon."""

import logging

from cypherfix.service import redamon
from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError

_log = logging.getLogger(__name__)


class Courier:
    def __init__(self) -> None:
        self._delivered: dict[str, object] = {}  # by project, its stamp at the time
        self._complaints: dict[str, str] = {}

    def deliver(self, context: Context) -> None:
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
