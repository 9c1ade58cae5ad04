"""Addresses and credentials, from the environment.

No `.env` file is read: the current folder may be a repository that we do not trust.
"""

from urllib.parse import urlsplit

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from cypherfix_core.errors import InputError
from cypherfix_core.records.forges import Forge


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True, frozen=True)

    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr | None = None
    github_api_url: str = "https://api.github.com"
    github_token: SecretStr | None = None
    tavily_api_key: SecretStr | None = None
    tavily_api_url: str = "https://api.tavily.com"

    @property
    def forge(self) -> Forge:
        address = urlsplit(self.github_api_url)
        if address.scheme not in ("http", "https") or not address.hostname or address.username:
            raise InputError(
                "GITHUB_API_URL: not a plain web address (such as https://HOST/api/v3)"
            )
        token = self.github_token.get_secret_value() if self.github_token else None
        return Forge(self.github_api_url.rstrip("/"), token)

    @property
    def secrets(self) -> tuple[str, ...]:
        """Every credential that we were given, to be masked wherever it turns up."""
        return tuple(value.get_secret_value() for _, value in self if isinstance(value, SecretStr))
