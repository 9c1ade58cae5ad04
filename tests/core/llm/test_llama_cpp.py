"""`openai_compat/` against a real llama.cpp server.

Skipped unless LLAMA_SERVER is the path of `llama-server`, and LLAMA_GGUF that of a model.
"""

import os
import socket
import subprocess
import time
from contextlib import suppress

import pytest
import requests

from cypherfix_core.errors import InputError
from cypherfix_core.llm.interface import Ending, Message, Prompt, WindowError
from cypherfix_core.llm.routes import Credentials, configure_with
from tests.core.llm.talk import answering, prompt
from tests.providers.local import LocalGateway

PROGRAM, WEIGHTS = os.environ.get("LLAMA_SERVER"), os.environ.get("LLAMA_GGUF")
KEY = "local-test-key"

pytestmark = pytest.mark.skipif(
    not (PROGRAM and WEIGHTS), reason="LLAMA_SERVER and LLAMA_GGUF name no server and model"
)


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --offline --jinja -c 1024 -np 1 -t 1"
    with subprocess.Popen([PROGRAM, "-m", WEIGHTS, *options.split()]) as server:
        try:
            while not _is_ready(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_ready(url):
    with suppress(requests.ConnectionError):
        return requests.get(url, timeout=10).ok
    return False


def _gateway(address, key=KEY):
    return LocalGateway(
        configure_with("openai_compat/small", Credentials(api_key=key, base_url=address))
    )


def test_conversation_is_streamed_counted_and_cached(address):
    with _gateway(address) as gateway:
        streamed = []
        first = gateway.model("a").ask(prompt(max_tokens=24), streamed.append)
        turns = (first, answering(first, text="Go on."))
        second = gateway.model("a").ask(prompt(*turns, max_tokens=24))
    assert len(streamed) > 1
    assert "".join(streamed).strip() == first.text.strip()
    assert 0 < first.usage.output_tokens <= 24
    assert second.usage.input_tokens > first.usage.tokens
    assert second.usage.cached_tokens > 0


def test_token_limit_and_window_are_told_apart(address):
    with _gateway(address) as gateway:
        story = Prompt("", (), (Message("Tell a long story."),), max_tokens=4)
        assert gateway.model("a").ask(story).ending is Ending.CUT_OFF
        with pytest.raises(WindowError):
            gateway.model("a").ask(Prompt("", (), (Message("word " * 3000),), max_tokens=4))


def test_wrong_key_fails_the_check(address):
    with pytest.raises(InputError, match="OPENAI_COMPAT_API_KEY"), _gateway(address, "wrong"):
        pass
