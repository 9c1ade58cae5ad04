"""Encrypts the secrets in the store, with a key that is kept apart from it."""

import hashlib
import hmac
import os
import secrets
from base64 import b64decode, b64encode
from functools import cached_property

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from filelock import FileLock

from cypherfix_core.errors import InputError
from cypherfix_core.home import Home

SHORTEST_KEY = 32
_NONCE_BYTES = 12


class Vault:
    """A secret opens only under the label that it was sealed with."""

    def __init__(self, home: Home, key: str | None) -> None:
        self._file = home.root / "encryption.key"
        self._key = key
        self.source = "CYPHERFIX_ENCRYPTION_KEY" if key else str(self._file)

    def seal(self, secret: str, label: str) -> str:
        self._make_key()
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = self._cipher.encrypt(nonce, secret.encode(), label.encode())
        return b64encode(nonce + sealed).decode()

    def open(self, sealed: str, label: str) -> str | None:
        """None when the key is lost, or is another."""
        raw = b64decode(sealed)
        nonce, rest = raw[:_NONCE_BYTES], raw[_NONCE_BYTES:]
        try:
            return self._cipher.decrypt(nonce, rest, label.encode()).decode()
        except (InvalidTag, FileNotFoundError):
            return None

    def digest(self, text: str) -> str:
        """A hash against which no guess can be tried without the key."""
        return hmac.new(self._hashing_key, text.encode(), "sha256").hexdigest()[:32]

    @cached_property
    def _hashing_key(self) -> bytes:
        self._make_key()
        return hmac.digest(self._read_key(), b"digests", "sha256")

    @cached_property
    def _cipher(self) -> AESGCM:
        return AESGCM(hashlib.sha256(self._read_key()).digest())

    def _read_key(self) -> bytes:
        key = self._key.encode() if self._key else self._file.read_bytes().strip()
        if len(key) < SHORTEST_KEY:
            raise InputError(f"{self.source}: a key needs {SHORTEST_KEY} random characters or more")
        return key

    def _make_key(self) -> None:
        if self._key:
            return
        with FileLock(self._file.with_suffix(".lock")):
            if not self._file.exists():
                draft = self._file.with_suffix(".new")
                with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                    print(secrets.token_urlsafe(32), file=file, flush=True)
                    os.fsync(file.fileno())
                draft.replace(self._file)
