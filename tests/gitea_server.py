"""A real Gitea on loopback, with one account and a token for it."""

import os
import shutil
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import requests

from tests.components import require
from tests.repositories import git

INSTALLED = Path(__file__).parents[1] / ".cache/gitea/bin"
OWNER = "example"
SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""


class Gitea:
    def __init__(self, url, token, folder):
        self.folder = folder
        self.url = url
        self.api_url = f"{url}/api/v1"
        self.token = token

    def call(self, method, route, **body):
        headers = {"Authorization": f"token {self.token}"}
        reply = requests.request(method, self.api_url + route, json=body or None, headers=headers)
        reply.raise_for_status()
        return reply

    def add_user(self, name):
        account = {"email": f"{name}@example.com", "password": "plainly-fake-" + "credential"}
        self.call("POST", "/admin/users", username=name, must_change_password=False, **account)

    def add_signing_key(self, public):
        """Its owner would prove it in the browser, for which the API has no route."""
        self.call("POST", "/user/keys", title="signing", key=public)
        with closing(sqlite3.connect(self.folder / "data/gitea.db", timeout=30)) as store, store:
            store.execute("UPDATE public_key SET verified = 1")

    def host(self, repository, name):
        self.call("POST", "/user/repos", name=name, private=True)
        url = f"{self.url}/{OWNER}/{name}.git"
        header = f"http.extraHeader=Authorization: token {self.token}"
        git(repository, "-c", header, "push", "--quiet", url, "main")
        until(lambda: not self.call("GET", f"/repos/{OWNER}/{name}").json()["empty"])
        return f"{OWNER}/{name}"


def until(succeeds):
    for _ in range(300):
        with suppress(requests.RequestException):
            if succeeds():
                return
        time.sleep(0.2)
    raise AssertionError("Gitea did not get there in a minute")


@contextmanager
def serving(folder):
    program = shutil.which("gitea", path=f"{INSTALLED}{os.pathsep}{os.environ['PATH']}")
    require(program, "gitea is not installed (.ci/run shows how)")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    folder.mkdir()
    (folder / "app.ini").write_text(SETTINGS.format(port=port))
    gitea = [program, "--work-path", folder, "--config", folder / "app.ini"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def run(arguments):
        return subprocess.check_output([*gitea, *arguments.split()], env=env, text=True)

    run("migrate")
    account = f"--username {OWNER} --email owner@example.com --must-change-password=false"
    run(f"admin user create {account} --random-password --admin")
    token = run(f"admin user generate-access-token --username {OWNER} --scopes all --raw").split()
    with subprocess.Popen([*gitea, "web"], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            server = Gitea(f"http://127.0.0.1:{port}", token[-1], folder)
            until(lambda: server.call("GET", "/version"))
            yield server
        finally:
            process.kill()
