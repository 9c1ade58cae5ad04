import os
import signal

import pytest
from hypothesis import settings

from sandbox.interface import SandboxChoice, SandboxError
from sandbox.selection import choose
from tests import github_stand_in
from tests.components import require
from tests.docker_engine import NO_ENGINE, docker_daemon, docker_engine  # noqa: F401
from tests.neo4j_server import neo4j_server  # noqa: F401
from tests.postgresql_server import postgresql  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
os.environ["DOCKER_HOST"] = NO_ENGINE  # here, so that fixtures of every scope have it
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  # or the tests beside a cluster starve it
# A shell's background job ignores Ctrl-C, and so would every command that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A worker gets whole files, and all the tests that share what is slow to start."""
    for item in items:
        path = item.path.relative_to(config.rootpath)
        if path.is_relative_to("tests/api") and "server" in item.fixturenames:
            group = "server"
        elif path.is_relative_to("tests/triage/graph") or "neo4j_server" in item.fixturenames:
            group = "neo4j"
        else:
            group = "-".join(path.with_suffix("").parts)
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(autouse=True)
def _nothing_of_the_users(monkeypatch, tmp_path):
    """No test reaches the user's store, forge, database or model."""
    for name in (
        "DATABASE_URL",
        "CYPHERFIX_REPOS_BASE",
        "GITHUB_TOKEN",
        "NEO4J_URI",
        "RAY_ADDRESS",
    ):
        monkeypatch.delenv(name, raising=False)
    providers = (
        "OPENAI_",
        "ANTHROPIC_",
        "OPENROUTER_",
        "AWS_",
        "TAVILY_",
        "GITHUB_APP_",
        "WEBAPP_",
        "CYPHERFIX_MODEL",
        "CYPHERFIX_SIGNING_",
    )
    for name in [name for name in os.environ if name.startswith(providers)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("CYPHERFIX_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.1:9/api/v3")
    for feed in ("KEV", "EPSS", "OSV"):
        monkeypatch.setenv(f"CYPHERFIX_{feed}_URL", "http://127.0.0.1:9")


@pytest.fixture
def public_loopback(monkeypatch):
    """The sandbox's proxy takes the tests' own listeners for public hosts."""
    monkeypatch.setattr("sandbox.network.policy.why_inside", lambda *_: None)


@pytest.fixture
def github(tmp_path, monkeypatch):
    with github_stand_in.serving(tmp_path / "github") as server:
        monkeypatch.setenv("GITHUB_API_URL", server.api_url)
        monkeypatch.setenv("GITHUB_TOKEN", server.token)
        yield server


@pytest.fixture(scope="session")
def bubblewrap(tmp_path_factory):
    try:
        return choose(SandboxChoice.BUBBLEWRAP, tmp_path_factory.mktemp("trial"))
    except SandboxError as error:
        return require(False, str(error))
