import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest
from ray._private.accelerators import NvidiaGPUAcceleratorManager
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from actors import self_hosted
from cypherfix.service.context import Context
from cypherfix_core.errors import InputError
from cypherfix_core.llm.vllm import SelfHostedModel
from cypherfix_core.records.repositories import Project
from cypherfix_core.settings import Settings
from tests import providers
from tests.api.servers import free_port
from tests.cli.terminal import cypherfix
from tests.core.llm.talk import prompt
from tests.providers import Turn
from tests.providers.local import LocalGateway

NAME = "Qwen/Qwen3-8B"
MODEL = SelfHostedModel.wanted(Settings(cypherfix_vllm_model=NAME, cypherfix_vllm_options=None))


@contextmanager
def deployed(server, *provider):
    with subprocess.Popen(
        [sys.executable, "-m", "tests.api.model_stand_in", NAME, *provider],
        cwd=Path(__file__).parents[2],
        env=server.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield process.stdout.readline().strip()


def config_in(home):
    with Context(home, Project("self-hosted", "tester")) as context:
        return context.model_config(f"openai_compat/{NAME}")


class TestBehindTheGuard:
    @pytest.fixture(scope="class")
    @classmethod
    def provider(cls, server):
        with providers.serving([Turn("Let me look.", [("read", {})])], model=NAME) as provider:
            given = provider.environment
            address, key = given["OPENAI_COMPAT_BASE_URL"], given["OPENAI_COMPAT_API_KEY"]
            with deployed(server, address, key) as outcome:
                assert outcome == f"The model is ready: --model openai_compat/{NAME}"
                yield provider

    def test_its_name_is_enough_to_use_it_from_the_same_home(self, server, provider):
        config = config_in(server.home)
        assert config.credentials.base_url == f"{server.url}/model/v1"
        with LocalGateway(config) as gateway:
            reply = gateway.model("a session").ask(prompt())
        assert [call.name for call in reply.calls] == ["read"]
        assert gateway.facts.context_window == 9000
        assert config.credentials.api_key not in server.output

    @pytest.mark.parametrize("path", ["", "/v1/chat/completions", "/openapi.json", "/nothing"])
    def test_no_route_answers_without_its_key(self, server, provider, path):
        key = config_in(server.home).credentials.api_key
        wrong = ("Bearer", f"Bearer {key[:-1]}", f"Bearer {server.token}", b"Bearer \xff")
        with httpx.Client(base_url=server.url, trust_env=False) as client:
            for headers in ({}, *({"Authorization": value} for value in wrong)):
                for method in ("GET", "POST", "OPTIONS"):
                    answer = client.request(method, f"/model{path}", headers=headers)
                    assert (answer.status_code, list(answer.json())) == (401, ["error"])

    def test_no_socket_opens(self, server, provider):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{server.port}/model/v1/realtime", proxy=None)


def test_a_model_that_does_not_load_says_why_and_the_api_goes_on(server):
    with deployed(server) as outcome:
        assert outcome.startswith(f"{NAME}: did not load (MemoryError: CUDA out of memory)")
        assert server.http.get("/health").status_code == 200


def test_without_the_extra_or_a_gpu_the_server_refuses_to_start(monkeypatch):
    monkeypatch.setenv("CYPHERFIX_VLLM_MODEL", NAME)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = cypherfix("serve", "--port", free_port(), status=2)
    assert ("found 0" if find_spec("vllm") else "'.[vllm]'") in " ".join(done.stderr.split())


def test_gpus_hidden_from_this_process_do_not_count(monkeypatch):
    monkeypatch.setattr(self_hosted, "find_spec", lambda _: True)
    gpus = NvidiaGPUAcceleratorManager
    monkeypatch.setattr(gpus, "get_current_node_num_accelerators", lambda: 8)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    with pytest.raises(InputError, match="needs 2 NVIDIA GPUs and found 1"):
        self_hosted.check_machine(SelfHostedModel(NAME, {"tensor_parallel_size": 2}))


def test_what_vllm_compiles_with_is_asked_for_before_any_weights(monkeypatch, tmp_path):
    monkeypatch.setattr(self_hosted, "find_spec", lambda _: True)
    monkeypatch.setattr(self_hosted.ray_private, "visible_gpus", lambda: 1)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    with pytest.raises(InputError, match=r"install a C compiler.*ninja.*nvcc"):
        self_hosted.check_machine(MODEL)
    (tmp_path / "bin").mkdir()
    for program in ("gcc", "bin/nvcc"):
        (tmp_path / program).touch(0o755)
    with pytest.raises(InputError, match=r"install (Python.h \S+ )?ninja \S+$"):
        self_hosted.check_machine(MODEL)


@pytest.mark.parametrize("local", [True, False])
def test_ray_accepts_the_configuration(local):
    # `ray.serve.llm.LLMConfig` is this class under another name, but needs vLLM to be imported.
    from ray.llm._internal.serve.core.configs.llm_config import LLMConfig

    config = LLMConfig.model_validate(self_hosted.llm_config(MODEL, local=local))
    assert (config.model_id, config.max_request_context_length) == (NAME, MODEL.window)
    assert config.runtime_env["env_vars"].get("HOME") == (str(Path.home()) if local else None)
