"""The Dockerfile, the Compose file and the example workflow agree with the product."""

import json
import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from actors.cluster import OBJECT_STORE_BYTES
from cypherfix.api.middleware import PUBLIC
from cypherfix.cli import app
from cypherfix_core.home import Home
from cypherfix_core.settings import Settings

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
COMPOSE = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
WORKFLOW = yaml.safe_load((ROOT / "deploy/github-workflow.yml").read_text())
STEPS = {step["name"]: step for step in WORKFLOW["jobs"]["fix"]["steps"]}


def parsed(words):
    program, name, *arguments = words
    assert program == "cypherfix"
    return typer.main.get_command(app).commands[name].make_context(name, arguments).params


def test_image_serves_where_it_is_checked_and_published():
    options = parsed(json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.MULTILINE)[1]))
    port, path = re.search(r"'127.0.0.1', (\d+)\).*'GET', '(.*?)'", DOCKERFILE).groups()
    assert (options["host"], options["port"]) == ("0.0.0.0", int(port))
    assert path in PUBLIC
    assert COMPOSE["server"]["ports"] == [f"127.0.0.1:{port}:{port}"]


def test_state_goes_to_the_volume_and_the_store_to_postgresql(monkeypatch):
    monkeypatch.delenv("CYPHERFIX_REPOS_BASE", raising=False)
    variables = dict(re.findall(r"^ENV (\w+)=(\S+)", DOCKERFILE, re.MULTILINE))
    for name, value in (variables | COMPOSE["server"]["environment"]).items():
        monkeypatch.setenv(name, value)
    home = Home.from_environment()
    assert f"\nVOLUME {home.root}\n" in DOCKERFILE
    assert COMPOSE["server"]["volumes"] == [f"state:{home.root}"]
    assert home.database_url.startswith("postgresql://cypherfix@postgres/")


def test_build_is_sent_all_that_the_wheel_holds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    sent = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert {*needed, project["project"]["readme"], *project["project"]["license-files"]} <= set(
        sent
    )


def test_compose_has_no_default_password_no_open_port_and_room_for_ray():
    for service in COMPOSE.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        for name, value in service["environment"].items():
            if re.search("PASSWORD|AUTH", name):
                assert re.search(r"\$\{\w+:(\?.*|-)\}$", value), name
    assert int(COMPOSE["server"]["shm_size"].removesuffix("gb")) * 2**30 > OBJECT_STORE_BYTES


def test_workflow_runs_a_command_that_exists_with_variables_that_are_read():
    (line,) = re.findall(r"^cypherfix [^>]*", STEPS["Fix"]["run"], re.MULTILINE)
    assert parsed(shlex.split(line))["yes"]
    assert {name.lower() for name in STEPS["Fix"]["env"]} <= Settings.model_fields.keys()


@pytest.mark.parametrize("name", STEPS)
def test_workflow_step_is_valid_shell_into_which_no_text_is_pasted(name):
    assert "${{" not in STEPS[name]["run"]
    subprocess.run(["bash", "-n"], input=STEPS[name]["run"], text=True, check=True)


def test_workflow_without_a_source_says_what_to_set():
    script, env = STEPS["Install CypherFix"]["run"], {"PATH": os.defpath, "SOURCE": ""}
    ran = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)
    assert ran.returncode != 0
    assert "set the repository variable CYPHERFIX_SOURCE" in ran.stderr
