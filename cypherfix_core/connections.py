"""Overrides the environment's addresses and secrets with a project's own.

A secret goes only to the address that it was set for, whichever side set it.
"""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace
from pydantic import SecretStr

from cypherfix_core.errors import InputError
from cypherfix_core.home import Home
from cypherfix_core.llm.routes import ModelConfig, configure
from cypherfix_core.public_only import check_given
from cypherfix_core.records.projects import Connection, Connections, Profile, Service, Webhook
from cypherfix_core.settings import Settings
from cypherfix_core.vault import Vault


class ServiceFields(Struct, frozen=True):
    """The fields of `Settings` that belong to one service."""

    address: str
    secrets: tuple[str, ...]
    others: tuple[str, ...] = ()


SERVICE_FIELDS = {
    Service.FORGE: ServiceFields(
        "github_api_url", ("github_token", "github_app_private_key"), ("github_app_id",)
    ),
    Service.NEO4J: ServiceFields("neo4j_uri", ("neo4j_password",), ("neo4j_user",)),
    Service.TAVILY: ServiceFields("tavily_api_url", ("tavily_api_key",)),
    Service.OPENAI: ServiceFields("openai_base_url", ("openai_api_key",)),
    Service.ANTHROPIC: ServiceFields("anthropic_base_url", ("anthropic_api_key",)),
    Service.OPENROUTER: ServiceFields("openrouter_base_url", ("openrouter_api_key",)),
    Service.OPENAI_COMPAT: ServiceFields("openai_compat_base_url", ("openai_compat_api_key",)),
    Service.BEDROCK: ServiceFields(
        "aws_endpoint_url_bedrock_runtime",
        (
            "aws_access_key_id",
            "aws_secret_access_key",
            "aws_session_token",
            "aws_bearer_token_bedrock",
        ),
        ("aws_region",),
    ),
}
_MODEL_PREFIXES = {Service.OPENAI: "", Service.ANTHROPIC: "claude-"}


class Keyring:
    def __init__(self, home: Home, project_id: str, environment: Settings) -> None:
        key = environment.cypherfix_encryption_key
        self.vault = Vault(home, key.get_secret_value() if key else None)
        self._project_id = project_id
        self._environment = environment

    def changed(
        self, before: Connections, values: Mapping[str, str | None], *, is_limited: bool = False
    ) -> Connections:
        """A value that is not given stays, and an empty one is removed. Nothing is decrypted."""
        after = {}
        for service, names in SERVICE_FIELDS.items():
            old = before.get(service, Connection())
            plain = {n: values.get(n, old.plain.get(n)) for n in (names.address, *names.others)}
            new = Connection(plain={name: value for name, value in plain.items() if value})
            new = replace(new, bound_to=self._address(service, new))
            # A form sends an address back unchanged, which says nothing of who trusts it.
            if new.plain.get(names.address) == old.plain.get(names.address):
                new = replace(new, public_only=old.public_only)
            elif is_limited and new.bound_to != self._address(service, Connection()):
                check_given(new.bound_to)
                new = replace(new, public_only=True)
            sealed = dict(old.sealed) if old.bound_to == new.bound_to else {}
            for name in values.keys() & names.secrets:
                sealed.pop(name, None)
                if secret := values[name]:
                    sealed[name] = self.vault.seal(secret, self._label(name, new))
            if new.plain or sealed:
                after[service] = replace(new, sealed=sealed)
        return after

    def in_force(self, profile: Profile) -> Connections:
        """The project's connections. One from RedAmon replaces its own, including the address."""
        from_redamon = profile.redamon if self._environment.webapp_api_url else None
        connections = profile.connections | (from_redamon.connections if from_redamon else {})
        return {service: self._still_bound(service, one) for service, one in connections.items()}

    def settings(self, profile: Profile) -> Settings:
        models = profile.redamon.models.values() if profile.redamon else ()
        theirs = [secret for one in models for secret in self._opened(one.connection).values()]
        url = self.open_webhook(profile.webhook) if profile.webhook else None
        return self._overlaid(self.in_force(profile), [*theirs, SecretStr(url)] if url else theirs)

    def seal_webhook(self, url: str) -> str:
        return self.vault.seal(url, self._label("webhook_url", Connection()))

    def open_webhook(self, webhook: Webhook) -> str | None:
        """None when the key is lost, which must not stop the work that it would be told of."""
        return self.vault.open(webhook.sealed_url, self._label("webhook_url", Connection()))

    def custom_model(self, profile: Profile, name: str) -> ModelConfig:
        models = profile.redamon.models if profile.redamon else {}
        prefix, _, rest = name.partition("/")
        provider, _, model = rest.partition("/")
        is_shared = prefix == "instance"
        if (custom := models.get(f"instance/{provider}" if is_shared else provider)) is None:
            raise InputError(f"{name}: the project's owner has no such provider in RedAmon")
        service = custom.service
        settings = self._overlaid({service: self._still_bound(service, custom.connection)}, [])
        # A shared endpoint has one model, and calls it `custom/ID`.
        is_named = is_shared and service is not Service.OPENAI_COMPAT
        model = model.removeprefix(f"{service}/") if is_named else custom.model
        if not model:
            raise InputError(f"{name}: names no model; choose one in RedAmon")
        # Here the provider's type chooses the route, whatever the model is called.
        routed = configure(_MODEL_PREFIXES.get(service, f"{service}/") + model, settings)
        return replace(routed, name=name, model=model)

    def _overlaid(self, connections: Connections, also_secret: list[SecretStr]) -> Settings:
        values: dict[str, object] = {}
        for service, connection in connections.items():
            names = SERVICE_FIELDS[service]
            if connection.sealed or names.address in connection.plain:
                values |= dict.fromkeys(names.secrets)
            values |= {**connection.plain, **self._opened(connection)}
        public_only = [
            one.plain[SERVICE_FIELDS[service].address]
            for service, one in connections.items()
            if one.public_only
        ]
        return self._environment.overlaid(values, also_secret, public_only)

    def _opened(self, connection: Connection) -> dict[str, SecretStr]:
        opened = {}
        for name, sealed in connection.sealed.items():
            if (secret := self.vault.open(sealed, self._label(name, connection))) is None:
                raise InputError(
                    f"project {self._project_id}: its {name.upper()} cannot be decrypted with"
                    f" {self.vault.source}; restore the key, or set the project's secrets again"
                )
            opened[name] = SecretStr(secret)
        return opened

    def _still_bound(self, service: Service, connection: Connection) -> Connection:
        """The environment's address may have changed under a secret that was set for it."""
        is_bound = connection.bound_to == self._address(service, connection)
        return connection if is_bound else replace(connection, sealed={})

    def _address(self, service: Service, connection: Connection) -> str:
        name = SERVICE_FIELDS[service].address
        return str(connection.plain.get(name) or getattr(self._environment, name) or "").rstrip("/")

    def _label(self, name: str, connection: Connection) -> str:
        return "\n".join((self._project_id, name, connection.bound_to))
