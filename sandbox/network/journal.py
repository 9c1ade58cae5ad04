"""What happened on the network during one command."""

from sandbox.network.policy import Endpoint

_MOST_COMPLAINTS = 10
_MOST_ENDPOINTS = 1000


class Journal:
    """Bounded, since the command decides how much there is to note."""

    def __init__(self) -> None:
        self.complaints: list[str] = []
        self.reached: set[Endpoint] = set()

    def complain(self, line: str) -> None:
        if line not in self.complaints and len(self.complaints) < _MOST_COMPLAINTS:
            self.complaints.append(line)

    def reach(self, endpoint: Endpoint) -> None:
        if len(self.reached) < _MOST_ENDPOINTS:
            self.reached.add(endpoint)

    def clear(self) -> None:
        self.complaints, self.reached = [], set()
