"""A loopback Tavily: the search route, refusing a wrong key and a query that is too long."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Tavily(ThreadingHTTPServer):
    key = "plainly-fake-" + "search-credential"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"TAVILY_API_URL": self.url, "TAVILY_API_KEY": self.key}
        self.requests = []
        self.pages = ["The flaw is fixed in 2.4.51."]
        self.fault = None  # a status and a body, given in place of results

    def answer(self, path, authorization, request):
        self.requests.append(request)
        if path != "/search":
            return 404, {"detail": "Not Found"}
        if authorization != f"Bearer {self.key}":
            return 401, {"detail": {"error": "missing or invalid API key"}}
        if not 0 < len(request.get("query", "")) <= 400:
            return 400, {"detail": {"error": "the query is missing or too long"}}
        results = [
            {"title": f"Page {at}", "url": f"https://example.com/{at}", "content": text, "score": 1}
            for at, text in enumerate(self.pages[: request.get("max_results", 5)])
        ]
        return self.fault or (200, {"query": request["query"], "answer": None, "results": results})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = self.server.answer(self.path, self.headers["Authorization"], request)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")  # read only with a redirect's status
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def serving():
    with Tavily() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
