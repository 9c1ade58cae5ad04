"""A loopback RedAmon web app: its projects, users and remediations, in either generation."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

CONTENT = {
    **dict.fromkeys(("title", "description", "evidence", "attackChainPath", "solution"), ""),
    "severity": "medium",
    "remediationType": "code_fix",
    "fixComplexity": "medium",
    "category": "vulnerability",
    "priority": 0,
    "estimatedFiles": 0,
    "cvssScore": None,
    "affectedAssets": [],
    "cveIds": [],
    "cweIds": [],
    "capecIds": [],
    "exploitAvailable": False,
    "cisaKev": False,
    "targetRepo": "",
    "targetBranch": "main",
}
PROGRESS = {
    **dict.fromkeys(("fixBranch", "prUrl", "agentSessionId", "agentNotes"), ""),
    "status": "pending",
    "prStatus": "none",
    "fileChanges": [],
}
LATER_STATUSES = {
    *("pending", "in_progress", "no_fix", "pr_created", "resolved", "dismissed", "failed"),
}


class RedAmon(ThreadingHTTPServer):
    key = "plainly-fake-" + "internal-credential"

    def __init__(self, is_later):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"WEBAPP_API_URL": self.url, "INTERNAL_API_KEY": self.key}
        self.is_later = is_later
        self.project = {
            "id": "project-1",
            "name": "Shop",
            "userId": "user-1",
            "agentOpenaiModel": "claude-opus-4-6",
            "cypherfixLlmModel": "",
            "cypherfixGithubToken": "",
            "cypherfixDefaultRepo": "",
            "cypherfixDefaultBranch": "main",
            "cypherfixBranchPrefix": "cypherfix/",
            "cypherfixRequireApproval": True,
        }
        self.providers = []
        self.user_settings = {"tavilyApiKey": ""}
        self.rows = {}
        self.writes = []
        self.answers_left = float("inf")  # after which it does what is asked, and hangs up
        self.is_down = False

    def add_row(self, **fields):
        row = {"id": f"c{uuid.uuid4().hex[:24]}", "projectId": self.project["id"]}
        later = {"groupKey": None, "findingIds": [], "priorityScore": None} if self.is_later else {}
        self.rows[row["id"]] = row = row | CONTENT | PROGRESS | later | fields
        return row

    def row(self, title):
        (row,) = [row for row in list(self.rows.values()) if row["title"] == title]
        return row

    def answer(self, method, path, query, body):
        match method, path.split("/")[1:]:
            case "GET", ["api", "projects", key] if key == self.project["id"]:
                return 200, self.project
            case "GET", ["api", "users", key, what] if key == self.project["userId"]:
                if query.get("internal") != "true":
                    return 403, {"error": "Forbidden"}
                return 200, {"llm-providers": self.providers, "settings": self.user_settings}[what]
            case "GET", ["api", "remediations"] if key := query.get("projectId"):
                return 200, [row for row in list(self.rows.values()) if row["projectId"] == key]
            case "POST", ["api", "remediations"]:
                return self._create(body)
            case "POST", ["api", "remediations", "batch"]:
                return self._batch(body["remediations"])
            case "PUT", ["api", "remediations", key] if key in self.rows:
                return self._update(self.rows[key], body)
            case "DELETE", ["api", "remediations", key] if self.rows.pop(key, None):
                return 200, {"success": True}
        return 404, {"error": "Not found"}

    def _create(self, body):
        if not all(map(body.get, ("projectId", "title", "description"))):
            return 400, {"error": "projectId, title and description are required"}
        if body.pop("projectId") != self.project["id"] or not _is_storable(body):
            return 500, {"error": "Failed to create"}
        return 201, self.add_row(**body)

    def _batch(self, rows):
        if not rows or (self.is_later and len(rows) > 200):
            return 400, {"error": "not 1 to 200 rows"}
        self.rows = {key: row for key, row in self.rows.items() if row["status"] != "pending"}
        return 201, [self.add_row(**{n: row[n] for n in row.keys() & CONTENT}) for row in rows]

    def _update(self, row, body):
        if self.is_later and not body.keys() <= PROGRESS.keys():
            return 400, {"error": "Fields not writable"}
        if self.is_later and body.get("status", "pending") not in LATER_STATUSES:
            return 400, {"error": "Unknown status"}
        if not _is_storable(body):
            return 500, {"error": "Failed to update"}
        row |= body
        return 200, row


def _is_storable(fields):
    """Its database knows only these columns, each of one type, and holds no NUL."""
    columns = CONTENT | PROGRESS
    return all(
        name in columns
        and (name == "cvssScore" or type(value) is type(columns[name]))
        and not (isinstance(value, str) and "\0" in value)
        for name, value in fields.items()
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle_request(self):
        server, address = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, answer = 401, {"error": "Unauthorized"}
        if self.headers["X-Internal-Key"] == server.key and not server.is_down:
            query = dict(parse_qsl(address.query))
            status, answer = server.answer(self.command, address.path, query, body)
        if self.command != "GET":
            server.writes.append((self.command, body))
        server.answers_left -= 1
        if server.is_down or server.answers_left < 0:
            self.close_connection = True
            return
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = handle_request  # noqa: N815


@contextmanager
def serving(is_later=False):
    with RedAmon(is_later) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
