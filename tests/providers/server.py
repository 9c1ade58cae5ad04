"""The HTTP side of a stand-in. What is particular to a provider is in its dialect."""

import json
import math
import select
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.providers.chat import Compatible, OpenRouter
from tests.providers.compatible import Azure, Ollama, Vllm
from tests.providers.converse import Converse
from tests.providers.messages import Messages
from tests.providers.responses import Responses
from tests.providers.script import Fault, RejectedError, Turn, need

ROUTES = {
    "openai_compat": Compatible,
    "openrouter": OpenRouter,
    "openai": Responses,
    "anthropic": Messages,
    "bedrock": Converse,
}
_DIALECTS = ROUTES | {"azure": Azure, "ollama": Ollama, "vllm": Vllm}
_CHECK = "Reply with the word OK."


class StandIn(ThreadingHTTPServer):
    request_queue_size = 256
    key = "stand-in-key-7f3a9c1e"

    def __init__(self, script, route, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.dialect = _DIALECTS[route](model)
        self.model = self.dialect.prefix + self.dialect.model
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = self.dialect.environment(self.url, self.key)
        self.is_closing = False
        self.mistakes = []
        self.checks = []  # the start-up check, and probes of the window
        self.refusals = []  # of requests that broke a rule
        self.play(script)

    def play(self, script):
        self.seen = []
        self.hang_ups = threading.Semaphore(0)  # released when a client leaves a waiting request
        self._script = script if callable(script) else _in_order(script)

    def answer(self, seen):
        if seen.first.endswith(_CHECK):
            self.checks.append(seen)
            return Turn("OK")
        self.seen.append(seen)
        try:
            return self._script(seen)
        except RejectedError:
            raise
        except Exception as error:  # raised again in the test's own thread
            self.mistakes.append(error)
            return Fault(400, f"the script failed: {error!r}")


def _in_order(script):
    steps = iter(script)

    def step(_seen):
        need(answer := next(steps, None), "the script has no more turns")
        return answer

    return step


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        try:
            seen = server.dialect.read(self.path, self.headers, body, server.key)
            answer = server.answer(seen)
        except RejectedError as rejection:
            server.refusals.append(rejection.fault.message)
            return self._refuse(rejection.fault)
        if isinstance(answer, Turn):
            if self._wait(answer.delay):
                self._stream(server.dialect.events(answer, seen), is_whole=True)
        elif answer.hang:
            self._wait(float("inf"))
        elif answer.status != 200:
            self._refuse(answer)
        else:
            self._go_wrong(answer, seen)
        return None

    def _go_wrong(self, fault, seen):
        dialect = self.server.dialect
        events = list(dialect.events(Turn("Half of an answer that never ends"), seen))
        events = events[: 1 + next(i for i, event in enumerate(events) if b"answer" in event)]
        if fault.midway == "error":
            events.append(dialect.error_event(fault))
        self._stream(events, is_whole=fault.midway in ("end", "error"))
        if fault.midway == "hang":
            self._wait(float("inf"))
        self.close_connection = fault.midway in ("drop", "hang")

    def _stream(self, events, is_whole):
        self.send_response(200)
        self.send_header("Content-Type", self.server.dialect.content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(event), event) for event in events)
        self.wfile.write(chunks + b"0\r\n\r\n" * is_whole)

    def _refuse(self, fault):
        headers, error = self.server.dialect.error(fault)
        body = json.dumps(error).encode()
        if fault.retry_after is not None:
            headers["Retry-After"] = str(math.ceil(fault.retry_after))
            if fault.retry_after % 1:
                headers["Retry-After-Ms"] = str(round(1000 * fault.retry_after))
        self.send_response(fault.status)
        headers |= {"Content-Type": "application/json", "Content-Length": str(len(body))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _wait(self, seconds):
        """False if the client hung up, or the server closed, in the meantime."""
        deadline = time.monotonic() + seconds
        connection = select.poll()
        connection.register(self.connection, select.POLLIN)
        while (left := deadline - time.monotonic()) > 0:
            has_left = connection.poll(1000 * min(left, 1))
            if has_left:
                self.server.hang_ups.release()
            if has_left or self.server.is_closing:
                self.close_connection = True
                return False
        return True


@contextmanager
def serving(script, route="openai_compat", model=None):
    """`script` is a list of Turn and Fault, or a function from Seen to one of them."""
    with StandIn(script, route, model) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.is_closing = True
            server.shutdown()
    if server.mistakes:
        raise server.mistakes[0]
