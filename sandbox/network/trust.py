"""The certificate authorities that the host trusts, in the forms that package tools read."""

import base64
import hashlib
import re
import ssl
import struct
from contextlib import suppress

from sandbox.network.host import HostConfig

_SYSTEM_BUNDLES = (
    *("ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt"),
    *("ssl/ca-bundle.pem", "ssl/cert.pem"),
)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([\w+/=\s]+)-----END CERTIFICATE-----")
_JKS_MAGIC, _JKS_VERSION, _JKS_TRUSTED = 0xFEEDFEED, 2, 2
_JKS_SALT = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"  # The format prescribes it.


def authorities(host: HostConfig) -> list[bytes]:
    """Only the certificates of each file, since a private key may lie beside them."""
    files = dict.fromkeys([*(host.etc / name for name in _SYSTEM_BUNDLES), *host.certificates])
    found: dict[bytes, None] = {}
    for body in (body for file in files for body in _CERTIFICATE.findall(host.text(file))):
        with suppress(ValueError):
            found[base64.b64decode(body)] = None
    return list(found)


def bundle(certificates: list[bytes]) -> str:
    return "".join(map(ssl.DER_cert_to_PEM_cert, certificates))


def java_trust_store(host: HostConfig, certificates: list[bytes]) -> bytes:
    """That of the host's Java, or on a host without one, the certificates as a JKS file."""
    stores = [host.etc / "ssl/certs/java/cacerts", host.etc / "pki/java/cacerts"]
    if java := host.path("JAVA_HOME"):
        stores.insert(0, java / "lib/security/cacerts")
    for store in stores:
        with suppress(OSError):
            return store.read_bytes()
    content = struct.pack(">III", _JKS_MAGIC, _JKS_VERSION, len(certificates)) + b"".join(
        struct.pack(">IH8sQH5sI", _JKS_TRUSTED, 8, b"%08d" % number, 0, 5, b"X.509", len(one)) + one
        for number, one in enumerate(certificates)
    )
    return content + hashlib.sha1(_JKS_SALT + content, usedforsecurity=False).digest()
