"""`cluster.yaml`, as Ray's own launcher and autoscaler read it. No cloud is asked anything."""

import copy
import shlex
import subprocess
from pathlib import Path

import botocore.session
import pytest
import yaml
from botocore.validate import validate_parameters
from ray.autoscaler._private import resource_demand_scheduler as scheduler
from ray.autoscaler._private.aws import config as aws
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.scripts.scripts import start

from actors.placement import SESSION_BYTES
from cypherfix_core.masking import mask

TEXT = (Path(__file__).parents[2] / "cluster.yaml").read_text()


class AskedAwsError(Exception):
    pass


@pytest.fixture(autouse=True)
def _no_cloud(monkeypatch):
    def refuse(*_):
        raise AskedAwsError

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(aws, "_resource", refuse)
    monkeypatch.setattr(aws, "_client", refuse)


@pytest.fixture
def config():
    """With Ray's defaults filled in, as those would run too."""
    return prepare_config(yaml.safe_load(TEXT))


def started_with(config, role):
    *_, command = config[f"{role}_start_ray_commands"]
    return start.make_context("start", shlex.split(command.partition("ray start")[2])).params


def test_it_fits_rays_schema_and_ec2s(config):
    validate_config(config)
    launch = botocore.session.Session().get_service_model("ec2").operation_model("RunInstances")
    for kind in config["available_node_types"].values():
        validate_parameters(
            kind["node_config"] | {"MinCount": 1, "MaxCount": 1}, launch.input_shape
        )


def test_every_node_wants_the_token_and_reports_no_usage(config):
    head, worker = started_with(config, "head"), started_with(config, "worker")
    assert config["auth_mode"] == "token"
    assert head["disable_usage_stats"] is worker["disable_usage_stats"] is True
    assert head["dashboard_host"] == "127.0.0.1"


def test_ray_is_left_no_security_group_to_open(config):
    assert "0.0.0.0/0" in str(aws._create_default_inbound_rules(["a group of Ray's making"]))
    assert aws._configure_security_group(copy.deepcopy(config)) == config
    assert "0.0.0.0" not in str(config)

    del config["available_node_types"]["gpu"]["node_config"]["SecurityGroupIds"]
    with pytest.raises(AskedAwsError):
        aws._configure_security_group(config)


def test_it_holds_no_secret_and_copies_only_the_wheel(config):
    assert mask(TEXT) == TEXT
    assert "RAY_AUTH_TOKEN" not in TEXT
    assert list(config["file_mounts"].values()) == ["./dist"]


@pytest.mark.parametrize("role", ["head", "worker"])
def test_set_up_is_valid_shell_that_installs_what_a_session_needs(config, role):
    script = "\n".join(config[f"{role}_setup_commands"])
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert {"bubblewrap", "git", "ripgrep", "~/wheel/cypherfix-*.whl"} <= set(script.split())
    assert {"build-essential", "ninja-build", "python3-dev"} <= set(script.split())  # for vLLM
    assert "http" not in script  # Ray's default fetches its nightly build


@pytest.mark.parametrize(
    ("demands", "added"),
    [
        ([{"memory": SESSION_BYTES}] * 100, {"cpu": 2}),
        ([{"memory": SESSION_BYTES}] * 1400, {"cpu": 20}),
        ([{"GPU": 1}], {"gpu": 1}),
    ],
)
def test_sessions_add_cpu_workers_and_only_the_model_adds_a_gpu(config, demands, added):
    kinds = config["available_node_types"]
    kinds["gpu"]["max_workers"] = 1

    def score(resources, wanted, kind):
        return scheduler._default_utilization_scorer(
            resources, wanted, kind, node_availability_summary=None
        )

    assert scheduler.get_nodes_for(kinds, {"head": 1}, "head", 99, demands, score)[0] == added
