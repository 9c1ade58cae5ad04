"""What a command can reach, under each back end. Every address tried is a listener of our own."""

import json
import os
import shutil
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from cypherfix_core.errors import InputError
from sandbox.interface import (
    CHECKOUT,
    MOUNTS,
    Mount,
    Network,
    SandboxChoice,
    SandboxError,
    SandboxSetup,
)
from sandbox.network.registries import PROXY
from sandbox.selection import open_sandbox
from sandbox.toolchain import Toolchain
from tests.components import require
from tests.docker_engine import IMAGE
from tests.sandbox.listeners import listening, own_address

ONLINE = Network(registries=True)

# Prints the status that each HOST:PORT gives: directly, by a tunnel, and by a plain request.
TRY = f"""
import json, socket, sys

def status(host, port, request):
    try:
        with socket.create_connection((host.strip("[]"), int(port)), 10) as connection:
            connection.sendall(request.encode() + b" HTTP/1.0\\r\\n\\r\\n")
            return int(connection.recv(12)[9:])
    except OSError:
        return None

print(json.dumps({{
    place: [
        status(*place.rsplit(":", 1), "GET /"),
        status("127.0.0.1", {PROXY.port}, "CONNECT " + place),
        status("127.0.0.1", {PROXY.port}, "GET http://" + place + "/"),
    ]
    for place in sys.argv[1:]
}}))
"""

# Several large echoes at once, each of which ends its request by closing one way.
ECHO = """
import os, socket, sys, threading

def echo():
    body = os.urandom(2**20)
    with socket.create_connection(("localhost", int(sys.argv[1])), 30) as connection:
        connection.sendall(b"POST / HTTP/1.1\\r\\nContent-Length: 1048576\\r\\n\\r\\n" + body)
        connection.shutdown(socket.SHUT_WR)
        os.write(1, b"%d" % connection.makefile("rb").read().endswith(body))

for _ in range(4):
    threading.Thread(target=echo).start()
"""


@pytest.fixture(params=[SandboxChoice.BUBBLEWRAP, SandboxChoice.DOCKER])
def opened(request, bench):
    toolchain = bench.toolchain
    if request.param == SandboxChoice.DOCKER:
        from sandbox.docker.engine import find_image

        request.getfixturevalue("docker_engine")
        toolchain = find_image(IMAGE, None)
    # Too deep for a socket's path.
    (checkout := bench.folder / ("deep" * 30) / "checkout").mkdir(parents=True)

    @contextmanager
    def opened(network):
        setup = SandboxSetup(network=network)
        with open_sandbox(request.param, checkout, toolchain, setup=setup) as sandbox:
            yield sandbox
        assert list(checkout.parent.iterdir()) == [checkout]
        assert "network" not in [thread.name for thread in threading.enumerate()]

    return opened


@pytest.fixture
def listen():
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(listening(*args, **options))


def attempt(sandbox, *places):
    ran = sandbox.run(["python3", "-S", "-c", TRY, *places])
    statuses, *notes = ran.output.splitlines()
    assert ran.status == 0, ran.output
    return json.loads(statuses), notes


def under_bubblewrap(bench, toolchain=None, **setup):
    return open_sandbox(
        SandboxChoice.BUBBLEWRAP,
        bench.checkout,
        toolchain or bench.toolchain,
        setup=SandboxSetup(**setup),
    )


def test_an_install_reaches_its_mirror_but_not_ray_the_api_or_the_database(
    opened, listen, monkeypatch
):
    ray, api, database = listen(own_address()), listen(), listen()
    mirror = listen(own_address(), 302, {"Location": f"http://{ray.place}/"})
    monkeypatch.setenv("CYPHERFIX_MIRRORS", mirror.place)
    spellings = "LocalHost 127.1 2130706433 0x7f000001 0177.0.0.1 0.0.0.0 [::ffff:127.0.0.1]"
    inside = [ray.place, api.place, *(f"{host}:{database.port}" for host in spellings.split())]
    follow = f"import urllib.request as r; r.urlopen('http://{mirror.place}/')"
    with opened(Network(registries=True, anywhere=True)) as sandbox:
        statuses, notes = attempt(sandbox, mirror.place, *inside)
        redirected = sandbox.run(["python3", "-S", "-c", follow])
    assert statuses == {mirror.place: [None, 200, 302]} | {one: [None, 403, 403] for one in inside}
    assert len(notes) == len(inside)
    assert notes[1].startswith(f"warning: sandbox: refused {api.place}, which is a loopback")
    assert redirected.output.splitlines()[-1].startswith(f"error: sandbox: refused {ray.place}, ")
    assert ray.connections == api.connections == database.connections == 0


def test_tests_reach_their_services_and_nothing_else(opened, listen):
    database, api = listen(own_address()), listen()
    with listening() as stopped:
        pass
    with opened(Network(services=(database.place, stopped.place))) as sandbox:
        statuses, _ = attempt(sandbox, f"localhost:{database.port}", database.place, api.place)
        echoed = sandbox.run(["python3", "-S", "-c", ECHO, str(database.port)])
        call = f"import socket; socket.create_connection(('localhost', {stopped.port})).recv(1)"
        unanswered = sandbox.run(["python3", "-S", "-c", call])
        assert "http_proxy" not in sandbox.run(["env"]).output.lower()
    assert list(statuses.values()) == [[200, None, None], [None] * 3, [None] * 3]
    assert api.connections == 0
    assert echoed.output == "1111"
    assert f"could not reach {stopped.place}: connection refused" in unanswered.output


def test_the_relay_alters_neither_status_nor_output(opened):
    script = 'printf "%s|" "$@" "$here"; printf err >&2; exit 125'
    with opened(ONLINE) as sandbox:
        ran = sandbox.run(["sh", "-c", script, "sh", "a b", "", "$c"], env={"here": "mine"})
        assert (ran.status, ran.output) == (125, "a b||$c|mine|err")
        assert sandbox.run(["no-such-program"]).status == 127


def test_a_mirror_on_the_hosts_loopback_answers_there_and_a_list_of_hosts_keeps_it(
    bench, listen, monkeypatch
):
    mirror, other = listen(), listen()
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{mirror.place}/simple")
    monkeypatch.setenv("CYPHERFIX_ALLOWED_HOSTS", "registry.example")
    with under_bubblewrap(bench, network=ONLINE) as sandbox:
        statuses, [note] = attempt(sandbox, mirror.place, other.place)
    assert statuses == {mirror.place: [200, 200, 200], other.place: [None, 403, 403]}
    assert note.startswith(f"warning: sandbox: refused {other.place}, ")


@pytest.mark.usefixtures("public_loopback")
def test_a_command_reaches_the_registries_and_the_allowed_hosts_by_their_ports(
    opened, listen, monkeypatch
):
    registry, other_port = listen("127.0.0.2"), listen("127.0.0.2")
    allowed, stranger = listen("127.0.0.3"), listen("127.0.0.4")
    monkeypatch.setenv("CYPHERFIX_ALLOWED_HOSTS", allowed.place)
    with opened(Network(registries=True, hosts=(registry.place,))) as sandbox:
        places = (one.place for one in (registry, allowed, other_port, stranger))
        statuses, notes = attempt(sandbox, *places)
    assert list(statuses.values()) == [[None, 200, 200]] * 2 + [[None, 403, 403]] * 2
    assert other_port.connections == stranger.connections == 0
    assert stranger.place in notes[1]
    assert "CYPHERFIX_ALLOWED_HOSTS" in notes[1]


def with_only(program):
    """The system's programs, with no other that could run a relay."""
    others = {"perl", "python3", "node"} - {program}
    found = [Path(folder, name) for folder in ("/usr/bin", "/usr/local/bin") for name in others]
    return Toolchain(hidden=tuple({path.resolve() for path in found if path.exists()}))


@pytest.mark.parametrize("program", ["python3", "node"])
def test_the_relay_does_without_perl(bench, listen, program):
    require(shutil.which(program, path=f"/usr/local/bin:{os.defpath}"), f"no {program} in /usr")
    service = listen()
    (bench.checkout / "sent").write_bytes(body := os.urandom(2**20))
    post = f"curl -sSH Expect: --data-binary @sent -o received localhost:{service.port}"
    network = Network(services=(service.place,))
    with under_bubblewrap(bench, with_only(program), network=network) as sandbox:
        ran = sandbox.run(["sh", "-c", f"! perl -e1 2>/dev/null && {post}"])
    assert (ran.status, ran.output) == (0, "")
    assert (bench.checkout / "received").read_bytes() == body


def test_without_a_program_for_the_relay_no_command_runs(bench):
    with (
        under_bubblewrap(bench, with_only(None), network=ONLINE) as sandbox,
        pytest.raises(SandboxError, match="needs perl, python3 or node"),
    ):
        sandbox.run(["touch", "ran"])
    assert not (bench.checkout / "ran").exists()


@pytest.mark.parametrize(
    ("services", "said"),
    [
        (("postgresql://me:hunter2@db:5432/a",), "service 'db:5432/a': not HOST:PORT"),
        (("postgresql://db/a?password=hunter2",), r"password=\[MASKED\]': not HOST:PORT"),
        (("db:443",), "cannot offer that port"),
        (("db:5432", "other:5432"), "has that port too"),
    ],
)
def test_a_service_that_cannot_be_offered_is_named(bench, services, said):
    sandbox = under_bubblewrap(bench, network=Network(services=services))
    with pytest.raises(InputError, match=said), sandbox:
        pass


def test_a_link_that_a_command_leaves_does_not_redirect_a_mount(bench):
    (installed := bench.folder / "installed").mkdir()
    (installed / "package").touch()
    mounts = (Mount(installed, CHECKOUT / "app/modules"),)
    with under_bubblewrap(bench, mounts=mounts) as sandbox:
        ran = sandbox.run(["sh", "-c", "ls app/modules && mv app moved && ln -s /tmp app"])
        assert ran.output == "package\n"
        with pytest.raises(SandboxError, match="/workspace/app is a link"):
            sandbox.run(["true"])
        assert list(sandbox.scratch.iterdir()) == []


@pytest.mark.parametrize("link", ["checkout/modules", "store/cache", "cache"])
def test_a_link_in_the_repository_or_in_an_install_is_not_mounted_through(bench, link):
    for name in {"store", "cache", "elsewhere"} - {link}:
        (bench.folder / name).mkdir()
    (bench.folder / link).symlink_to(bench.folder / "elsewhere")
    mounts = (
        Mount(bench.folder / "store", CHECKOUT / "modules"),
        Mount(bench.folder / "store", MOUNTS / "store"),
        Mount(bench.folder / "cache", MOUNTS / "store/cache"),
    )
    with (
        under_bubblewrap(bench, mounts=mounts) as sandbox,
        pytest.raises(SandboxError, match="is a link"),
    ):
        sandbox.run(["true"])
