"""Addresses and credentials, from the environment.

No `.env` file is read: the current folder may be a repository that we do not trust.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from cypherfix_core.errors import InputError
from cypherfix_core.public_only import check_before_use
from cypherfix_core.records.forges import App, Forge, SigningKey


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True, frozen=True)

    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr | None = None
    github_api_url: str = "https://api.github.com"
    github_token: SecretStr | None = None
    github_app_id: str | None = None
    github_app_private_key: SecretStr | None = None
    cypherfix_signing_key: SecretStr | None = None
    cypherfix_signing_email: str | None = None
    tavily_api_key: SecretStr | None = None
    tavily_api_url: str = "https://api.tavily.com"
    cypherfix_kev_url: str = (
        "https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json"
    )
    cypherfix_epss_url: str = "https://epss.empiricalsecurity.com/epss_scores-current.csv.gz"
    cypherfix_osv_url: str = "https://api.osv.dev"

    openai_api_key: SecretStr | None = None
    openai_base_url: str | None = None
    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: str | None = None
    openrouter_api_key: SecretStr | None = None
    openrouter_base_url: str | None = None
    openai_compat_api_key: SecretStr | None = None
    openai_compat_base_url: str | None = None
    aws_access_key_id: SecretStr | None = None
    aws_secret_access_key: SecretStr | None = None
    aws_session_token: SecretStr | None = None
    aws_bearer_token_bedrock: SecretStr | None = None
    aws_region: str | None = None
    aws_default_region: str | None = None
    aws_endpoint_url_bedrock_runtime: str | None = None
    # Text until a model is chosen, so that a mistake here cannot stop a command that needs none.
    cypherfix_model_window: str | None = None
    cypherfix_model_reply_tokens: str | None = None
    cypherfix_model_temperature: str | None = None
    cypherfix_model_top_p: str | None = None
    cypherfix_model_price: str | None = None
    cypherfix_vllm_model: str | None = None
    cypherfix_vllm_options: str | None = None

    cypherfix_allowed_folders: Annotated[tuple[Path, ...], NoDecode] = ()  # written like PATH
    cypherfix_encryption_key: SecretStr | None = None

    webapp_api_url: str | None = None  # RedAmon's
    internal_api_key: SecretStr | None = None
    agent_ws_ticket_secret: SecretStr | None = None
    agent_cors_origins: str = "http://localhost:3000,http://127.0.0.1:3000"

    _out_of_use: tuple[SecretStr, ...] = ()
    _public_only: frozenset[str] = frozenset()  # the addresses that limited tokens gave

    @field_validator("cypherfix_allowed_folders", mode="before")
    @classmethod
    def _folders(cls, value: str | tuple[Path, ...]) -> tuple[Path, ...]:
        folders = value.split(os.pathsep) if isinstance(value, str) else value
        return tuple(Path(folder).expanduser().resolve() for folder in folders if folder)

    @property
    def forge(self) -> Forge:
        address = urlsplit(self.github_api_url)
        if address.scheme not in ("http", "https") or not address.hostname or address.username:
            raise InputError(
                "GITHUB_API_URL: not a plain web address (such as https://HOST/api/v3)"
            )
        token = self.github_token.get_secret_value() if self.github_token else None
        is_public_only = self.github_api_url in self._public_only
        return Forge(self.usable(self.github_api_url).rstrip("/"), token, self._app, is_public_only)

    def usable(self, address: str) -> str:
        """One of these addresses, unless a limited token gave it and it is private by now."""
        if address in self._public_only:
            check_before_use(address)
        return address

    @property
    def _app(self) -> App | None:
        if not self.github_app_private_key:
            return None
        if not self.github_app_id:
            raise InputError("GITHUB_APP_PRIVATE_KEY: is of no use alone; set GITHUB_APP_ID too")
        return App(self.github_app_id, _key_text(self.github_app_private_key))

    @property
    def signing_key(self) -> SigningKey | None:
        if not self.cypherfix_signing_key:
            return None
        from cypherfix_core.ssh_signatures import SshKey  # slow to import

        email = self.cypherfix_signing_email
        if email and not re.fullmatch(r"[^\s<>@]+@[^\s<>@]+", email):
            raise InputError("CYPHERFIX_SIGNING_EMAIL: not an address such as bot@example.com")
        SshKey(text := _key_text(self.cypherfix_signing_key))  # for its error
        return SigningKey(text, email)

    @property
    def secrets(self) -> tuple[str, ...]:
        """Every credential that we were given, to be masked wherever it turns up."""
        return tuple(dict.fromkeys(secret.get_secret_value() for secret in self._every_secret))

    def overlaid(
        self,
        values: Mapping[str, object],
        also_secret: Iterable[SecretStr],
        public_only: Iterable[str] = (),
    ) -> Self:
        """With a project's own values. A secret that they displace is still masked."""
        copy = self.model_copy(update=values)
        if copy.github_api_url.rstrip("/") != self.github_api_url.rstrip("/"):
            copy = copy.model_copy(update={"cypherfix_signing_key": None})  # it is for our forge
        copy._out_of_use = (*self._every_secret, *also_secret)
        copy._public_only = frozenset(public_only)
        return copy

    @property
    def _every_secret(self) -> tuple[SecretStr, ...]:
        """Bar the signing key, as workers get these. Its form gives it away to the detectors."""
        values = (value for name, value in self if name != "cypherfix_signing_key")
        return (*(value for value in values if isinstance(value, SecretStr)), *self._out_of_use)


def _key_text(key: SecretStr) -> str:
    """Many places that hold variables cannot hold a line break."""
    return key.get_secret_value().replace("\\n", "\n")
