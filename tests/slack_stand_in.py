"""A loopback Slack incoming webhook, which refuses what Slack's refuses, with the same words."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Slack(ThreadingHTTPServer):
    secret = "plainly-fake-" + "hook-credential"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/services/T0/B0/{self.secret}"
        self.messages = []
        self.requests = 0
        self.fault = None  # a status and a body, given in place of "ok"
        self.awake = threading.Event()
        self.awake.set()

    def texts(self):
        return ["\n".join(b["text"]["text"] for b in one["blocks"]) for one in self.messages]

    def answer(self, path, content_type, body):
        self.requests += 1
        self.awake.wait()
        if self.fault:
            return self.fault
        if self.origin + path != self.url:
            return 404, "no_service"
        try:
            message = json.loads(body) if content_type == "application/json" else None
        except ValueError:
            message = None
        if not isinstance(message, dict):
            return 400, "invalid_payload"
        blocks = message.get("blocks", [])
        if not (message.get("text") or blocks):
            return 400, "no_text"
        if len(blocks) > 50 or not all(map(_is_section, blocks)):
            return 400, "invalid_blocks"
        self.messages.append(message)
        return 200, "ok"


def _is_section(block):
    text = block.get("text", {})
    allowed = {"plain_text": "emoji", "mrkdwn": "verbatim"}.get(text.get("type"))
    is_sound = allowed and text.keys() <= {"type", "text", allowed}
    return block.get("type") == "section" and is_sound and 0 < len(text.get("text", "")) <= 3000


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, text = self.server.answer(self.path, self.headers["Content-Type"], body)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")  # read only with a redirect's status
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.do_POST()


@contextmanager
def serving():
    with Slack() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.awake.set()
            server.shutdown()
