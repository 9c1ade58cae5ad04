"""The proxy at its socket, with listeners of our own behind it."""

import select
import socket
import ssl
from contextlib import ExitStack

import pytest

from cypherfix_core.errors import InputError
from sandbox.network.connector import Connector
from sandbox.network.policy import HostPort, Policy
from sandbox.network.proxy import HEAD_BYTES, NetworkLog, Proxy
from sandbox.network.streams import SocketServer
from tests.sandbox.listeners import certify, listening, own_address


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def mirror(stack):
    return stack.enter_context(listening(own_address()))


@pytest.fixture
def start(stack, mirror, tmp_path, monkeypatch):
    """Starts a proxy that allows the mirror, and gives a function that sends it something."""
    monkeypatch.chdir(tmp_path)

    def start(environ=None, idle_seconds=30, most_connections=10, hosts=(), place=mirror.place):
        routes = Connector(Policy(frozenset([HostPort.parse(place)]), hosts), environ or {})
        switchboard = stack.enter_context(SocketServer(most_connections))
        switchboard.listen(tmp_path / "proxy", Proxy(routes, NetworkLog(), idle_seconds).answer)
        return send

    def send(text):
        client = stack.enter_context(socket.socket(socket.AF_UNIX))
        client.settimeout(30)
        client.connect("proxy")
        client.sendall(text.encode())
        return client

    return start


def answer(client):
    with client.makefile(newline="") as stream:
        return stream.read()


def get(target, *headers):
    return "\r\n".join([f"GET {target} HTTP/1.1", "Host: other.example", *headers, "", ""])


def tunnel(place, inside=""):
    return f"CONNECT {place} HTTP/1.0\r\n\r\n{inside}"


def test_a_plain_request_is_written_anew_for_the_host_that_was_judged(start, mirror):
    request = get(f"http://{mirror.place}/a?b", "Proxy-Authorization: x", "Content-Length: 4")
    said = answer(start()(request + "body"))
    [(line, headers)] = mirror.requests
    assert line == "GET /a?b HTTP/1.1"
    assert dict(headers) == {"Host": mirror.place, "Content-Length": "4", "Connection": "close"}
    assert said.startswith("HTTP/1.1 200")
    assert said.endswith("Connection: close\r\n\r\nbody")


def test_what_is_not_a_request_for_a_proxy_reaches_nothing(start, mirror):
    send = start()
    for text in (
        "\x16\x03\x01\r\n\r\n",
        get("/"),
        get(f"ftp://{mirror.place}/"),
        get(f"http://{mirror.place}/", "Long: " + "a" * 2 * HEAD_BYTES),
        tunnel(own_address()),
        tunnel(f"{own_address()}:{mirror.port + 2**16}"),
    ):
        assert answer(send(text)).startswith("HTTP/1.1 400"), text
    assert mirror.connections == 0


@pytest.mark.usefixtures("public_loopback")
def test_a_tunnel_to_a_registry_leads_to_no_other_site_at_its_address(start, stack, tmp_path):
    certificate = certify("127.0.0.1", tmp_path / "shared.pem")
    shared, plain = (stack.enter_context(listening(certificate=one)) for one in (certificate, None))
    send = start(hosts=(f"localhost:{shared.port}", f"localhost:{plain.port}"))
    context = ssl.create_default_context(cafile=certificate)
    context.check_hostname = False

    def ask_for(site):
        client = send(tunnel(f"localhost:{shared.port}"))
        assert client.recv(100).startswith(b"HTTP/1.1 200")
        with context.wrap_socket(client, server_hostname=site) as secured:
            secured.sendall(get(f"/{site}").encode())
            return secured.recv(12)

    assert ask_for("LocalHost") == b"HTTP/1.1 200"
    for site in ("other.example", None):
        with pytest.raises((ssl.SSLError, ConnectionError)):
            ask_for(site)
    answer(send(tunnel(f"localhost:{plain.port}", get("/", "Connection: close"))))
    assert [line for line, _ in shared.requests + plain.requests] == ["GET /LocalHost HTTP/1.1"]


def test_a_mirror_with_a_short_name_serves_a_client_that_names_no_site(start, stack, tmp_path):
    certificate = certify("127.0.0.1", tmp_path / "mirror.pem")
    place = f"localhost:{stack.enter_context(listening(certificate=certificate)).port}"
    context = ssl.create_default_context(cafile=certificate)
    context.check_hostname = False
    client = start(place=place)(tunnel(place))
    assert client.recv(100).startswith(b"HTTP/1.1 200")
    with context.wrap_socket(client) as secured:
        secured.sendall(get("/").encode())
        assert secured.recv(12) == b"HTTP/1.1 200"


def test_silent_connections_are_closed(start, mirror):
    send = start(idle_seconds=0.2)
    unfinished, silent = send("GET http"), send(tunnel(mirror.place))
    assert answer(unfinished) == ""
    assert answer(silent) == "HTTP/1.1 200 Connection established\r\n\r\n"


def test_connections_beyond_the_limit_wait_their_turn(start, mirror):
    send = start(most_connections=1)
    first, second = send(""), send(get(f"http://{mirror.place}/"))
    assert select.select([second], [], [], 0.1)[0] == []
    first.close()
    assert answer(second).startswith("HTTP/1.1 200")


def test_the_hosts_proxy_gets_its_password_and_only_what_was_judged(start, stack, mirror):
    upstream, inside = stack.enter_context(listening()), stack.enter_context(listening())
    url = f"http://me:p%40ss@{upstream.place}"
    send = start({"https_proxy": url, "HTTP_PROXY": url})
    answer(send(get(f"http://{mirror.place}/") + get(f"http://{inside.place}/")))
    answer(send(tunnel(mirror.place, get("/within", "Connection: close"))))
    assert answer(send(tunnel(f"127.1:{inside.port}"))).startswith("HTTP/1.1 403")
    assert [(line, headers["Proxy-Authorization"]) for line, headers in upstream.requests] == [
        (f"GET http://{mirror.place}/ HTTP/1.1", "Basic bWU6cEBzcw=="),
        (f"CONNECT {mirror.place} HTTP/1.1", "Basic bWU6cEBzcw=="),
        ("GET /within HTTP/1.1", None),
    ]
    assert mirror.connections == inside.connections == 0


def test_a_refusal_by_the_hosts_proxy_is_told(start, stack, mirror):
    upstream = stack.enter_context(listening(status=407))
    said = answer(start({"HTTPS_PROXY": upstream.place})(tunnel(mirror.place)))
    assert f"could not reach {mirror.place} by way of the host's proxy: it answered 407" in said


@pytest.mark.parametrize("entry", ["*", "{host}", "{place}", "other.example, {host}/24"])
def test_no_proxy_leaves_the_hosts_proxy_out(start, stack, mirror, entry):
    upstream = stack.enter_context(listening())
    listed = entry.format(host=own_address(), place=mirror.place)
    send = start({"HTTP_PROXY": upstream.place, "NO_PROXY": listed})
    answer(send(get(f"http://{mirror.place}/")))
    assert (mirror.connections, upstream.connections) == (1, 0)


def test_a_proxy_of_another_kind_is_not_passed_over_in_silence():
    with pytest.raises(InputError, match=r"^HTTPS_PROXY: .* http://HOST:PORT$"):
        Connector(Policy(), {"HTTPS_PROXY": "socks5://me:hunter2@proxy.example:1080"})


def test_name_is_looked_up_once_for_many_connections_and_again_after_a_failure(
    start, mirror, monkeypatch
):
    port, real, asked = HostPort.parse(mirror.place).port, socket.getaddrinfo, []

    def look_up(name, *more, **options):
        asked.append(name)
        if len(asked) == 1:
            raise socket.gaierror
        return real(own_address(), *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    send, request = start(place=f"mirror.example:{port}"), get(f"http://mirror.example:{port}/")

    assert answer(send(request)).startswith("HTTP/1.1 502")
    for client in [send(request) for _ in range(8)]:
        assert answer(client).startswith("HTTP/1.1 200")
    assert asked == ["mirror.example"] * 2
