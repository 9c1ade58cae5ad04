"""The key that signs our commits, and the address under which the forge verifies them."""

from contextlib import suppress
from functools import cached_property
from urllib.parse import quote

from msgspec import Struct

from codefix.git.command import EMAIL
from codefix.git.refs import GITHUB
from codefix.publishing.api import Api
from codefix.publishing.pace import RateLimiter
from cypherfix_core.errors import InputError
from cypherfix_core.github.transport import RefusedError
from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge, SigningKey
from cypherfix_core.ssh_signatures import SshKey

_SET_EMAIL = "set CYPHERFIX_SIGNING_EMAIL to an address of the account that has the key"


class _Account(Struct):
    id: int
    login: str
    email: str | None = None


class _PublicKey(Struct):
    key: str


class Signer:
    """A forge verifies a signature with the keys of the account that has the committer's email."""

    def __init__(self, given: SigningKey, home: Home, forge: Forge, *, is_hosted: bool) -> None:
        self.key = SshKey(given.private_key)
        self._email = given.email or (None if is_hosted and forge.has_credentials else EMAIL)
        self._home = home
        self._forge = forge

    @cached_property
    def email(self) -> str:
        return self._email or self._email_of_token()

    def _email_of_token(self) -> str:
        if self._forge.app:
            raise InputError(f"CYPHERFIX_SIGNING_KEY: a GitHub App can have no key; {_SET_EMAIL}")
        api = Api(self._forge, "", RateLimiter(self._home, self._forge))
        try:
            account = api.get("/user").parsed(_Account)
        except RefusedError:
            raise InputError(
                f"CYPHERFIX_SIGNING_KEY: the token cannot read its own account; {_SET_EMAIL}"
            ) from None
        self._require_key(api, account.login)
        if self._forge.web_url == GITHUB:
            return f"{account.id}+{account.login}@users.noreply.github.com"
        if not account.email:
            raise InputError(f"CYPHERFIX_SIGNING_KEY: {account.login} shows no email; {_SET_EMAIL}")
        return account.email

    def _require_key(self, api: Api, login: str) -> None:
        kind = "keys" if self._forge.is_gitea else "ssh_signing_keys"
        with suppress(RefusedError):  # it may have the key all the same
            pages = api.pages(f"/users/{quote(login)}/{kind}")
            keys = (one.key for page in pages for one in page.parsed(list[_PublicKey]))
            if not any(key.split()[:2] == self.key.public.split() for key in keys):
                how = "and verify it" if self._forge.is_gitea else "as a signing key"
                raise InputError(
                    f"CYPHERFIX_SIGNING_KEY: {login}'s account lacks {self.key.fingerprint};"
                    f" add it there {how}, or {_SET_EMAIL}"
                )
