"""Runs the real `cypherfix serve`, pointed at a scripted model."""

import os
import re
import signal
import socket
import subprocess
from contextlib import contextmanager

import httpx

from cypherfix_core.home import Home
from tests import providers
from tests.cli.terminal import PROGRAM, until
from tests.docker_engine import NO_ENGINE

TICKET_SECRET = "ticket-secret-for-tests-0123456789abcdef"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """`url`, `token`, `home`, `environment`, `folder`, `http`, `ticket_secret` and `model`."""

    ticket_secret = TICKET_SECRET

    def __init__(self, root, provider, variables):
        self.home = Home.at(root / "state")
        self.folder = root / "allowed"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.provider = provider
        self.model = provider.model
        self.environment = {
            # Only these, so that nothing of the user's is reached.
            **{name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ},
            "RAY_worker_niceness": "0",  # or the tests beside it starve its actors
            **provider.environment,
            "CYPHERFIX_MODEL_PRICE": "0.1,0.1",
            "CYPHERFIX_HOME": str(self.home.root),
            "GITHUB_API_URL": "http://127.0.0.1:9/api/v3",
            **{f"CYPHERFIX_{feed}_URL": "http://127.0.0.1:9" for feed in ("KEV", "EPSS", "OSV")},
            "DOCKER_HOST": NO_ENGINE,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AGENT_WS_TICKET_SECRET": self.ticket_secret,
            **variables,
        }
        self._log = root / "serve.log"

    @property
    def output(self):
        return self._log.read_text()

    def script(self, script):
        """What the model answers from now on, as for `providers.serving`. Gives the stand-in."""
        self.provider.play(script)
        return self.provider

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "serve", "--port", str(self.port), "--allow-folder", self.folder],
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_ready(self):
        until(lambda: "Ctrl-C" in self.output or self.process.poll() is not None, 240)
        assert self.process.poll() is None, self.output
        if link := re.search(r"sign-in\?token=(\w+)", self.output):
            self.token = link[1]
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(120)


@contextmanager
def serving(root, **variables):
    with providers.serving([]) as provider:
        server = Server(root, provider, variables)
        server.start()
        try:
            server.wait_until_ready()
            with server.http:
                yield server
        finally:
            server.stop()
