"""A loopback GitHub: git over HTTP and part of the API, refusing what GitHub refuses."""

import base64
import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.github_alerts import Hosted
from tests.github_api import SLUG, Api, stamp
from tests.github_reviews import Discussion
from tests.repositories import git

__all__ = ["SLUG", "GitHub", "serving"]

_REFUSAL = f"""#!{sys.executable}
import os

def read():
    return list(iter(lambda: os.read(0, max(int(os.read(0, 4), 16) - 4, 0)), b""))

def write(line):
    os.write(1, b"%04x%s0000" % (len(line) + 4, line))

read()
write(b"version=1")
ref = read()[0].split()[2]
write(b"ng %s refusing to allow a Personal Access Token to create or update workflow "
      b"`.github/workflows/ci.yml` without `workflow` scope" % ref)
"""


class GitHub(ThreadingHTTPServer):
    token = "plainly-fake-" + "forge-credential"

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.bare = folder / f"{SLUG}.git"
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api_url = f"{self.url}/api/v3"
        self.clock = time
        self.lock = threading.Lock()

        # The repository, and what its people have done.
        self.pulls = []
        self.renamed_to = None  # its `owner/name` now; the old one redirects
        self.rulesets = []  # each: a glob of branches, a rule's type, and whether we may bypass it
        self.signed_branches = []  # by classic protection
        self.signing_keys = []  # of the token's account
        self.may_push = True
        self.is_private = True
        self.has_drafts = True
        self.collaborators = {"reviewer", "security"}  # logins and teams
        self.check_runs = []  # conclusions, of any commit
        self.statuses = []
        self.discussion = Discussion(self)
        self.apps = {}  # public keys by id
        self.has_installation = True
        self.grants = {}  # when each installation token expires
        self.owners = {"example": "Organization"}
        self.hosted = []  # the repositories that its listings tell of

        # Trouble to come.
        self.next_link = None  # in place of every link to a next page
        self.read_limits = []  # as `limits`, for reads; None lets one pass
        self.redirect_to = None
        self.redirect_status = 302
        self.hidden_from_one_listing = []
        self.limits = []  # one for each coming write: "retry-after", "reset" or "unsaid"
        self.forbidden = []  # parts of paths that the credential has no permission for
        self.lost_replies = 0  # to writes, which are carried out all the same
        self.is_down = False

        # What it saw.
        self.credentials_seen = []
        self.fetches = 0
        self.listings = []  # the repositories whose refs git asked for
        self.requests = []  # of the API: method, path and status
        self.writes = []  # when each was let in
        self.barred_until = 0
        self.offences = 0  # requests past a quota, or during a bar

    def host(self, repository):
        git(self.folder, "clone", "--quiet", "--bare", str(repository), str(self.bare))

    def refuse_workflows(self):
        """As for a credential without that permission. The hook answers in GitHub's words."""
        git(self.bare, "config", "receive.procReceiveRefs", "refs/heads")
        hook = self.bare / "hooks/proc-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(_REFUSAL)
        hook.chmod(0o755)

    def add_repository(self, slug, **facts):
        self.hosted.append(Hosted(slug, **facts))
        return self.hosted[-1]

    def add_pull(self, head, base="main", owner=SLUG, **fields):
        number = len(self.pulls) + 1
        pull = {"title": "", "body": "", "draft": False, "state": "open", "merged_at": None}
        self.pulls.append(
            {
                "number": number,
                "url": f"{self.api_url}/repos/{SLUG}/pulls/{number}",
                "html_url": f"{self.url}/{SLUG}/pull/{number}",
                "created_at": stamp(self.clock.time()),
                "head": {"ref": head, "sha": f"{number:040x}", "repo": {"full_name": owner}},
                "base": {"ref": base, "sha": "0" * 40, "repo": {"full_name": SLUG}},
                "labels": [],
                "reviewers": [],
            }
            | pull
            | fields
        )
        return self.pulls[-1]

    def merge(self, pull):
        """Leaves the base branch as it is."""
        pull |= {"state": "closed", "merged_at": stamp(self.clock.time())}

    def accepts(self, token):
        return token == self.token or self.grants.get(token, 0) > self.clock.time()

    def refusal(self, request):
        branches = git(self.bare, "branch", "--format=%(refname:short)").split()
        for field in ("head", "base"):
            if request.get(field) not in branches:
                return {"field": field, "code": "invalid"}
        if not request.get("title"):
            return {"field": "title", "code": "missing_field"}
        for field, most in (("title", 256), ("body", 65536)):
            if len(request.get(field, "")) > most:
                return {"message": f"{field} is too long (maximum is {most} characters)"}
        if request.get("draft") and not self.has_drafts:
            return {"message": "Draft pull requests are not supported in this repository."}
        for pull in self.pulls:
            head = pull["head"]["repo"]["full_name"], pull["head"]["ref"]
            if head == (SLUG, request["head"]) and pull["state"] == "open":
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
            location = self.server.redirect_to + self.path
            self.reply(self.server.redirect_status, b"", {"Location": location})
        elif self.path.startswith(("/api/v3/", "/api/graphql")):
            with self.server.lock:
                self.api(credential or "", json.loads(body or "{}"))
        else:
            self.git(credential or "", body)

    do_GET = do_POST = do_PATCH = handle_request  # noqa: N815

    def api(self, credential, request):
        hub, path = self.server, self.path.removeprefix("/api/v3")
        status, content, headers = Api(hub, self.command, path, credential, request).answer()
        if (self.command, status) == ("GET", 200):
            headers["ETag"] = f'"{hashlib.sha256(json.dumps(content).encode()).hexdigest()}"'
            if self.headers.get("If-None-Match") == headers["ETag"]:
                status, content = 304, b""
        hub.requests.append((self.command, urlsplit(path).path, status))
        if self.command != "GET" and hub.lost_replies:
            hub.lost_replies -= 1
        else:
            self.reply(status, content, headers)

    def git(self, credential, body):
        user, _, token = base64.b64decode(credential.removeprefix("Basic ")).partition(b":")
        if user != b"x-access-token" or not self.server.accepts(token.decode()):
            self.reply(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
            return
        if "git-receive-pack" in self.path and not self.server.may_push:
            refusal = b"Write access to repository not granted."
            self.reply(403, refusal, {"Content-Type": "text/plain"})
            return
        address = urlsplit(self.path)
        self.server.fetches += b"command=fetch" in body and b"done" in body
        if b"command=ls-refs" in body:
            self.server.listings.append(address.path.removesuffix("/git-upload-pack"))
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
