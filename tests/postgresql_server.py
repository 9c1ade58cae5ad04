"""A real PostgreSQL on loopback, which asks for a password, and an empty database for each use."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest

from tests.components import require

PASSWORD = "only-for-this-test"


class PostgreSQL:
    def __init__(self, port):
        self._url = f"postgresql://cypherfix:{PASSWORD}@127.0.0.1:{port}"

    def new_database(self):
        self.execute(f"CREATE DATABASE {(name := f'store_{uuid4().hex}')} STRATEGY file_copy")
        return f"{self._url}/{name}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(statement)


@contextmanager
def serving():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    require(found, "PostgreSQL is not installed")
    user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="postgresql-", dir="/tmp") as folder:

        def run(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run("initdb", "-N", "-U", "cypherfix", "--pwfile=password", "-A", "password", "-E", "UTF8")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "-l", "log", "-o", options)
        try:
            yield PostgreSQL(port)
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(scope="session")
def postgresql():
    with serving() as server:
        yield server
