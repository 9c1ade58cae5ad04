import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cypherfix_core.errors import InputError
from cypherfix_core.home import Home
from cypherfix_core.llm.endpoint import Endpoint, announce, settings_for
from cypherfix_core.llm.routes import configure
from cypherfix_core.llm.vllm import SelfHostedModel
from cypherfix_core.settings import Settings

ENDPOINT = Endpoint(model="a/b", window=9000, key="the-key", address="http://127.0.0.1:9/model/v1")


def wanted(name="Qwen/Qwen3-8B", options=None):
    return SelfHostedModel.wanted(
        Settings(cypherfix_vllm_model=name, cypherfix_vllm_options=options)
    )


def test_nothing_is_hosted_unless_a_model_is_named():
    assert wanted(None, "not even JSON") is None


def test_one_setting_turns_on_tool_calls_and_prefix_caching():
    model = wanted()
    assert model.engine["enable_auto_tool_choice"] is model.engine["enable_prefix_caching"] is True
    assert (model.window, model.gpus) == (32768, 1)


@pytest.mark.parametrize(
    ("name", "tool_calls", "reasoning"),
    [
        ("Qwen/Qwen3-Coder-30B-A3B-Instruct", "qwen3_coder", None),
        ("Qwen/Qwen3-32B", "hermes", "qwen3"),
        ("Qwen/Qwen3-4B-Instruct-2507", "hermes", None),
        ("Qwen/Qwen2.5-32B-Instruct", "hermes", None),
        ("NousResearch/Hermes-3-Llama-3.1-8B", "hermes", None),
        ("meta-llama/Llama-3.3-70B-Instruct", "llama3_json", None),
        ("mistralai/Devstral-Small-2507", "mistral", None),
        ("openai/gpt-oss-20b", "openai", None),
        ("/srv/mistral/GLM-4.5-Air/", "glm45", "glm45"),
    ],
)
def test_parsers_follow_from_the_name(name, tool_calls, reasoning):
    engine = wanted(name).engine
    assert (engine["tool_call_parser"], engine.get("reasoning_parser")) == (tool_calls, reasoning)


@pytest.mark.parametrize(
    "name", ["acme/ours", "mistralai/other", "deepseek-ai/DeepSeek-R1-Distill-Llama-3.1-8B"]
)
def test_a_parser_is_asked_for_and_never_guessed(name):
    with pytest.raises(InputError, match=r"CYPHERFIX_VLLM_OPTIONS=.*tool_call_parser"):
        wanted(name)
    assert wanted(name, '{"tool_call_parser": "hermes"}').engine["tool_call_parser"] == "hermes"


def test_options_win_and_may_be_spelled_as_flags():
    options = {"--max-model-len": 65536, "tensor_parallel_size": 4, "tool-call-parser": "pythonic"}
    model = wanted(options=json.dumps(options))
    assert (model.window, model.gpus, model.engine["tool_call_parser"]) == (65536, 4, "pythonic")


@pytest.mark.parametrize("name", ["qwen3-8b", "../qwen3-8b", "Qwen/Qwen3-8B:Q4", "/qwen3-\n8b"])
def test_a_name_that_ray_could_not_load_is_refused(name):
    with pytest.raises(InputError, match=r"^CYPHERFIX_VLLM_MODEL: "):
        wanted(name)


@pytest.mark.parametrize(
    "options",
    [
        "max_model_len=1",
        "[]",
        pytest.param('{"a":' * 100_000, id="deep"),
        '{"max_model_len": "32k"}',
        '{"max_model_len": 999}',
        '{"tensor_parallel_size": true}',
        '{"pipeline_parallel_size": 0}',
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=r"^CYPHERFIX_VLLM_OPTIONS: "):
        wanted(options=options)


@given(st.from_regex(r"(/|\w+/)?.{0,9}", fullmatch=True), st.integers(0, 10**10))
def test_what_is_accepted_can_be_given_to_model(name, window):
    try:
        model = wanted(name, json.dumps({"tool_call_parser": "hermes", "max_model_len": window}))
    except InputError:
        return
    if model:
        address = ENDPOINT.address
        settings = Settings(openai_compat_base_url=address, cypherfix_model_window=str(window))
        config = configure(f"openai_compat/{model.name}", settings)
        assert (config.model, config.context_window) == (model.name, model.window)


def test_only_the_hosted_name_gets_its_address_key_and_window(tmp_path):
    home = Home.at(tmp_path)
    announce(home, ENDPOINT)
    own = Settings(openai_compat_base_url="http://127.0.0.1:9/v1", cypherfix_model_window="5000")
    settings = settings_for("openai_compat/a/b", own, home)
    config = configure("openai_compat/a/b", settings)
    assert (config.credentials.base_url, config.context_window) == (ENDPOINT.address, 9000)
    assert config.credentials.secrets == settings.secrets == ("the-key",)
    for other in ("openai_compat/a/c", "openrouter/a/b", "a/b"):
        assert settings_for(other, own, home) is own
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600]


def test_no_code_goes_to_the_port_of_a_server_that_has_gone(tmp_path):
    code = (
        "import cypherfix_core.llm.endpoint as e; e.announce(e.Home.from_environment(), "
        f"e.{ENDPOINT!r})"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    home, own = Home.from_environment(), Settings()
    (file,) = home.root.iterdir()
    reused_pid = json.loads(file.read_text()) | {"pid": os.getpid(), "started": 1.0}
    for text in (file.read_text(), json.dumps(reused_pid), "{", "[]"):
        file.write_text(text)
        assert settings_for("openai_compat/a/b", own, home) is own
