"""What is kept of a project: its owner, its preferences and its own connections."""

from enum import StrEnum

from msgspec import Struct

from cypherfix_core.records.forges import PullPolicy

DEFAULT_OWNER = "default"


class Preferences(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A project's defaults, which a request may override."""

    default_repo: str | None = None  # the name of one of its repositories
    default_branch: str | None = None  # of that one; None means its own default
    branch_prefix: str = "cypherfix/"
    require_approval: bool = True
    model: str | None = None
    pull_policy: PullPolicy = PullPolicy()


class Service(StrEnum):
    FORGE = "forge"
    NEO4J = "neo4j"
    TAVILY = "tavily"
    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    OPENROUTER = "openrouter"
    OPENAI_COMPAT = "openai_compat"
    BEDROCK = "bedrock"


class Connection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A project's own address and secrets for a service, by the field names of `Settings`."""

    plain: dict[str, str] = {}
    sealed: dict[str, str] = {}
    bound_to: str = ""  # the address that the secrets were set for; empty for the service's own
    public_only: bool = False  # a token that is limited to one project gave the address


Connections = dict[Service, Connection]


class CustomModel(Struct, frozen=True):
    """What RedAmon calls `custom/ID`, or the provider of `instance/ID/MODEL`."""

    service: Service
    model: str
    connection: Connection


class FromRedAmon(Struct, frozen=True):
    """What RedAmon said last. It is replaced whole, so that a key removed there goes here too."""

    connections: Connections
    models: dict[str, CustomModel]


class Webhook(Struct, frozen=True, omit_defaults=True):
    sealed_url: str
    public_only: bool = False  # a token that is limited to one project gave it


class Notified(Struct, frozen=True, omit_defaults=True):
    """What the webhook has been told of, among what is still so."""

    campaigns: frozenset[str] = frozenset()  # each one's id, and when it ended
    waiting: frozenset[str] = frozenset()  # remediations whose changes wait for review
    urgent: frozenset[str] = frozenset()
    retry_at: float = 0  # after a failure; seconds since the epoch


class Profile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str = ""
    owner: str = DEFAULT_OWNER
    preferences: Preferences = Preferences()
    connections: Connections = {}
    redamon: FromRedAmon | None = None
    webhook: Webhook | None = None


class RedAmonRow(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Links a remediation to its row in RedAmon."""

    their_id: str
    status: str  # as it was there when we last read or wrote it
    content: str = ""  # a fingerprint of what we sent
    progress: str = ""  # likewise
    is_theirs: bool = False  # we did not make it, so we never rewrite or delete it
