"""Servers of the tests' own, which note every connection and request."""

import datetime
import ipaddress
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cypherfix_core.public_addresses import own_addresses
from tests.components import require


class Listener(ThreadingHTTPServer):
    def __init__(self, host, status, headers, body):
        super().__init__((host, 0), _Handler)
        self.status, self.headers, self.body = status, headers, body
        self.port = self.server_address[1]
        self.place = f"{host}:{self.port}"
        self.connections = 0
        self.requests = []

    def server_bind(self):
        self.socket.bind(self.server_address)  # The usual way looks the host's name up.
        self.server_address = self.socket.getsockname()

    def verify_request(self, *_):
        self.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        """With the request's own body, unless the server has one."""
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or self.server.body
        self.server.requests.append((self.requestline, self.headers))
        self.send_response(self.server.status)
        for name, value in {**self.server.headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_CONNECT = answer  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def listening(host="127.0.0.1", status=200, headers=None, certificate=None, body=b""):
    with Listener(host, status, headers or {}, body) as listener:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            listener.socket = context.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield listener
        finally:
            listener.shutdown()


def own_address():
    found = sorted(one for one in own_addresses() if one.version == 4 and not one.is_loopback)
    require(found, "this machine has no address but the loopback's")
    return str(found[0])


def certify(address, file):
    """Writes a self-signed certificate, and its key."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=mirror")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    # Behind any proxy, npm takes a registry that is given by its address to be "localhost".
    names = x509.SubjectAlternativeName(
        [x509.IPAddress(ipaddress.ip_address(address)), x509.DNSName("localhost")]
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    file.write_bytes(certificate.public_bytes(pem) + private)
    return file
