"""A loopback GitHub: git over HTTP and the pull request routes, refusing what GitHub refuses."""

import base64
import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.repositories import git

SLUG = "example/shop"


class GitHub(ThreadingHTTPServer):
    token = "plainly-fake-" + "forge-credential"

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.bare = folder / f"{SLUG}.git"
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api_url = f"{self.url}/api/v3"
        self.pulls = []
        self.credentials_seen = []
        self.fetches = 0
        self.has_drafts = True
        self.redirect_to = None
        self.limited_requests = 0
        self.hidden_from_one_listing = []

    def host(self, repository):
        git(self.folder, "clone", "--quiet", "--bare", str(repository), str(self.bare))

    def add_pull(self, head, base="main", owner=SLUG, **fields):
        number = len(self.pulls) + 1
        pull = {"title": "", "body": "", "draft": False, "state": "open", **fields}
        self.pulls.append(
            pull
            | {
                "number": number,
                "url": f"{self.api_url}/repos/{SLUG}/pulls/{number}",
                "html_url": f"{self.url}/{SLUG}/pull/{number}",
                "head": {"ref": head, "repo": {"full_name": owner}},
                "base": {"ref": base},
            }
        )
        return self.pulls[-1]

    def refusal(self, request):
        branches = git(self.bare, "branch", "--format=%(refname:short)").split()
        for field in ("head", "base"):
            if request.get(field) not in branches:
                return {"field": field, "code": "invalid"}
        if not request.get("title"):
            return {"field": "title", "code": "missing_field"}
        if len(request.get("body", "")) > 65536:
            return {"message": "body is too long (maximum is 65536 characters)"}
        if request.get("draft") and not self.has_drafts:
            return {"message": "Draft pull requests are not supported in this repository."}
        head = {"ref": request["head"], "repo": {"full_name": SLUG}}
        if any(pull["head"] == head and pull["state"] == "open" for pull in self.pulls):
            return {"message": f"A pull request already exists for example:{request['head']}."}
        if not git(self.bare, "rev-list", f"{request['base']}..{request['head']}"):
            return {"message": f"No commits between {request['base']} and {request['head']}"}
        return None


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if credential := self.headers.get("Authorization"):
            self.server.credentials_seen.append(credential)
        if self.server.redirect_to:
            self.reply(302, b"", {"Location": self.server.redirect_to + self.path})
        elif self.path.startswith("/api/v3/"):
            self.api(credential, json.loads(body or "{}"))
        else:
            self.git(credential, body)

    do_GET = do_POST = do_PATCH = handle_request  # noqa: N815

    def api(self, credential, request):
        hub = self.server
        route = re.fullmatch(rf"/api/v3/repos/{SLUG}/pulls(?:/(\d+))?", urlsplit(self.path).path)
        if credential not in (f"token {hub.token}", f"Bearer {hub.token}"):
            self.reply(401, {"message": "Bad credentials"})
        elif not route:
            self.reply(404, {"message": "Not Found"})
        elif self.command == "POST" and hub.limited_requests:
            hub.limited_requests -= 1
            message = "You have exceeded a secondary rate limit."
            self.reply(403, {"message": message}, {"Retry-After": "1"})
        elif self.command == "POST":
            if refusal := hub.refusal(request):
                self.reply(422, {"message": "Validation Failed", "errors": [refusal]})
            else:
                self.reply(201, hub.add_pull(**request))
        elif route[1]:
            pull = hub.pulls[int(route[1]) - 1]
            pull |= {name: request[name] for name in ("title", "body") if name in request}
            self.reply(200, pull)
        else:
            hidden, hub.hidden_from_one_listing = hub.hidden_from_one_listing, []
            self.reply(200, [p for p in hub.pulls if p["state"] == "open" and p not in hidden])

    def git(self, credential, body):
        expected = base64.b64encode(f"x-access-token:{self.server.token}".encode()).decode()
        if credential != f"Basic {expected}":
            self.reply(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
            return
        address = urlsplit(self.path)
        self.server.fetches += b"command=fetch" in body and b"done" in body
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "installation",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(
            ["git", "http-backend"], input=body, env=environment, capture_output=True
        ).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.pop("Status", "200")[:3]), content, headers)

    def reply(self, status, content, headers=None):
        if not isinstance(content, bytes):
            content = json.dumps(content).encode()
            headers = {"Content-Type": "application/json", **(headers or {})}
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@contextmanager
def serving(folder):
    folder.mkdir()
    with GitHub(folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
