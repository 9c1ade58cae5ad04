"""How to reach a running server, and the Ray cluster under it."""

from msgspec import Struct


class Cluster(Struct, frozen=True):
    address: str
    token: str  # whoever has it can run any code there
    folder: str  # Ray's own, which holds nothing to import
    dashboard_url: str | None


class Server(Struct, frozen=True):
    url: str
    cluster: Cluster
