import pickle

import pytest
from rich.pretty import pretty_repr

from cypherfix_core.errors import InputError
from cypherfix_core.llm.routes import Price, Route, configure
from cypherfix_core.settings import Settings

KEYS = {
    name: f"value-of-{name}"
    for name in (
        *("openai_api_key", "anthropic_api_key", "openrouter_api_key", "openai_compat_api_key"),
        *("aws_access_key_id", "aws_secret_access_key", "aws_session_token"),
        "aws_bearer_token_bedrock",
    )
}
EVERYTHING = {**KEYS, "openai_compat_base_url": "http://127.0.0.1:9/v1"}


@pytest.mark.parametrize(
    ("name", "route", "model", "variable"),
    [
        ("openai_compat/Qwen/Qwen3", Route.OPENAI_COMPAT, "Qwen/Qwen3", "OPENAI_COMPAT_BASE_URL"),
        ("openrouter/maker/claude-x", Route.OPENROUTER, "maker/claude-x", "OPENROUTER_API_KEY"),
        ("bedrock/amazon.nova-pro-v1:0", Route.BEDROCK, "amazon.nova-pro-v1:0", "AWS_SECRET_ACC"),
        ("claude-opus-4-7", Route.ANTHROPIC, "claude-opus-4-7", "ANTHROPIC_API_KEY"),
        ("gpt-4.1", Route.OPENAI, "gpt-4.1", "OPENAI_API_KEY"),
    ],
)
def test_name_chooses_the_route_and_what_it_needs(name, route, model, variable):
    config = configure(name, Settings(**EVERYTHING))
    assert (config.route, config.model) == (route, model)
    assert pickle.loads(pickle.dumps(config)) == config
    assert "value-of" not in f"{config} {config!r} {pretty_repr(config)}"
    with pytest.raises(InputError, match=variable):
        configure(name, Settings())


def test_every_key_is_a_known_secret():
    assert set(KEYS.values()) <= set(Settings(**KEYS).secrets)


def test_window_and_price_can_be_stated():
    settings = Settings(**KEYS, cypherfix_model_window="8192", cypherfix_model_price="0.5, 2")
    config = configure("gpt-4.1", settings)
    assert (config.context_window, config.price) == (8192, Price(0.5, 2))


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        *(("CYPHERFIX_MODEL_WINDOW", text) for text in ("32k", "0", "-5000")),
        *(("CYPHERFIX_MODEL_REPLY_TOKENS", text) for text in ("8k", "10")),
        *(("CYPHERFIX_MODEL_TEMPERATURE", text) for text in ("warm", "-1", "2.1", "nan")),
        ("CYPHERFIX_MODEL_TOP_P", "95"),
        *(("CYPHERFIX_MODEL_PRICE", text) for text in ("3", "a,b", "-1,2", "nan,1", "1,inf")),
        *(
            ("OPENAI_BASE_URL", text)
            for text in ("host:80", "http://me:hunter2@host", "http://host:port", "http://[")
        ),
        ("OPENAI_API_KEY", "hunter2\nmore"),
        ("OPENAI_API_KEY", "hunter2…"),
    ],
)
def test_bad_value_is_refused_by_its_variables_name(variable, value):
    with pytest.raises(InputError, match=f"^{variable}: ") as refusal:
        configure("gpt-4.1", Settings(**{**KEYS, variable.lower(): value}))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", ["", " ", "bedrock/", "openai_compat", "openrouter/x", "a\nb"])
def test_name_without_a_model_is_refused(name):
    with pytest.raises(InputError, match=r"not a model's name|needs the maker"):
        configure(name, Settings(**EVERYTHING))
