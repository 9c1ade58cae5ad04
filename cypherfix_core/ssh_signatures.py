"""Signs commits with an SSH key, in OpenSSH's format (its PROTOCOL.sshsig).

Git would call `ssh-keygen`, for which the key would have to be written to a file.
"""

import hashlib
import re
from base64 import b64decode, b64encode
from textwrap import wrap

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.hashes import SHA256, SHA384, SHA512
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    PublicFormat,
    load_ssh_private_key,
)

from cypherfix_core.errors import InputError

_Key = ed25519.Ed25519PrivateKey | rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey

_MAGIC, _VERSION = b"SSHSIG", (1).to_bytes(4)
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_HEADER = re.compile(rf"\ngpgsig {_BEGIN}([\w+/=\s]*){_END}".encode())
_HASH_OF_CURVE = {256: SHA256(), 384: SHA384(), 521: SHA512()}


class SshKey:
    def __init__(self, text: str) -> None:
        self._key = _parsed(text)
        public = self._key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
        self.public = public.decode()  # as in a `.pub` file
        self._kind, encoded = public.split()
        self._blob = b64decode(encoded)
        self._preamble = _MAGIC + _VERSION + _strings(self._blob)

    @property
    def fingerprint(self) -> str:
        return f"SHA256:{b64encode(hashlib.sha256(self._blob).digest()).decode().rstrip('=')}"

    def sign(self, commit: bytes) -> bytes:
        """Returns the commit object with a signature among its headers."""
        purpose = _strings(b"git", b"", b"sha512")
        signature = self._signature(_MAGIC + purpose + _strings(hashlib.sha512(commit).digest()))
        encoded = b64encode(self._preamble + purpose + _strings(signature)).decode()
        header = "\ngpgsig " + "\n ".join([_BEGIN, *wrap(encoded, 70), _END])
        headers, gap, message = commit.partition(b"\n\n")
        return headers + header.encode() + gap + message

    def is_named_in(self, commit: bytes) -> bool:
        """Whether the commit object's signature says that it is this key's. It is not verified."""
        found = _HEADER.search(commit.partition(b"\n\n")[0])
        whole_groups = self._preamble[: len(self._preamble) // 3 * 3]
        return bool(found and b"".join(found[1].split()).startswith(b64encode(whole_groups)))

    def _signature(self, data: bytes) -> bytes:
        if isinstance(self._key, rsa.RSAPrivateKey):
            return _strings(b"rsa-sha2-512", self._key.sign(data, padding.PKCS1v15(), SHA512()))
        if isinstance(self._key, ec.EllipticCurvePrivateKey):
            algorithm = ec.ECDSA(_HASH_OF_CURVE[self._key.key_size])
            pair = decode_dss_signature(self._key.sign(data, algorithm))
            numbers = (number.to_bytes(number.bit_length() // 8 + 1) for number in pair)
            return _strings(self._kind, _strings(*numbers))
        return _strings(self._kind, self._key.sign(data))


def _parsed(text: str) -> _Key:
    try:
        if isinstance(key := load_ssh_private_key(text.encode(), None), _Key):
            return key
    except (TypeError, ValueError, UnsupportedAlgorithm) as error:
        if "password" in str(error).lower():
            raise InputError(
                "CYPHERFIX_SIGNING_KEY: has a passphrase; remove it with `ssh-keygen -p -f FILE`"
            ) from None
    raise InputError(
        "CYPHERFIX_SIGNING_KEY: not an Ed25519, ECDSA or RSA key in OpenSSH's format;"
        " give the whole text of the private key's file"
    )


def _strings(*parts: bytes) -> bytes:
    return b"".join(len(part).to_bytes(4) + part for part in parts)
