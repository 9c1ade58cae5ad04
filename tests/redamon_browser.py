"""A client that does on a socket what RedAmon's web app does, and knows nothing else."""

import json
import time
from contextlib import contextmanager

import jwt
from websockets.sync.client import connect

FIX_PHASES = {
    *("cloning_repo", "exploring_codebase", "planning_fix", "implementing_fix"),
    *("awaiting_approval", "verifying_fix", "creating_pr"),
}
BLOCK_FIELDS = {
    *("block_id", "file_path", "language", "old_code", "new_code", "context_before"),
    *("context_after", "start_line", "end_line", "description", "status"),
}


class BrowserFailedError(AssertionError):
    """The page is in its failed state, as after any `error`."""


def ticket(secret, project, user="user-1", **claims):
    """Later releases add `aud`, and sometimes `act`."""
    now = int(time.time())
    usual = {"sub": user, "pid": project, "sid": "session", "iat": now, "exp": now + 60}
    return jwt.encode(usual | claims, secret, "HS256")


@contextmanager
def browsing(url, kind, secret, project, user="user-1", origin="http://localhost:3000", **claims):
    """`kind` is "triage" or "codefix". Gives a `Browser` that has been told `connected`."""
    address = f"ws{url.removeprefix('http')}/ws/cypherfix-{kind}"
    query = f"?ticket={ticket(secret, project, user, **claims)}"
    with connect(address + query, origin=origin, proxy=None, open_timeout=60) as socket:
        yield Browser(kind, socket.send, lambda: socket.recv(120)).init(project, user)


class Browser:
    """What the page would show. It reads nothing of a message but `type` and `payload`."""

    def __init__(self, kind, send, receive):
        self._kind, self._send, self._receive = kind, send, receive
        self.status = "connecting"
        self.types = []
        self.phases = []
        self.thoughts = []  # triage shows only the last
        self.tools = []
        self.blocks = {}
        self.plan = self.pull_request = self.result = None

    def init(self, project, user):
        session = f"{self._kind}-{time.time_ns() // 10**6}"
        self.send("init", user_id=user, project_id=project, session_id=session)
        self.until("connected")
        return self

    def send(self, name, **payload):
        self._send(json.dumps({"type": name, "payload": payload}))

    def until(self, *names):
        """The payload of the next message of one of these types."""
        while True:
            message = json.loads(self._receive())
            name, payload = message["type"], message.get("payload") or {}
            self.types.append(name)
            getattr(self, f"_on_{name}", lambda _: None)(payload)
            if name in names:
                return payload

    def triage(self):
        self.send("start_triage")
        return self.until("triage_complete")

    def fix(self, remediation_id, objection=lambda block: None):
        """Accepts each block, unless `objection` gives a reason. Gives `codefix_complete`."""
        self.send("start_fix", remediation_id=remediation_id)
        return self.finish(objection)

    def finish(self, objection=lambda block: None):
        while self.status not in ("completed", "stopped"):
            if self.status == "awaiting_approval":
                block = self.waiting
                self.decide(block["block_id"], objection(block))
                self.until("block_status")
            self.until("codefix_phase", "codefix_complete", "stopped")
        return self.result

    def until_asked(self):
        while self.status != "awaiting_approval":
            self.until("codefix_phase", "codefix_complete", "stopped")
            assert self.status not in ("completed", "stopped"), self.thoughts
        return self.waiting

    @property
    def waiting(self):
        return next(block for block in self.blocks.values() if block["status"] == "pending")

    def decide(self, block_id, objection=None):
        verdict = {"decision": "reject", "reason": objection} if objection else {}
        self.send("block_decision", **{"block_id": block_id, "decision": "accept", **verdict})

    def _on_connected(self, _):
        self.status = "connected"

    def _on_error(self, payload):
        self.status = "error"
        raise BrowserFailedError(payload["message"])

    def _on_stopped(self, _):
        self.status = "stopped"

    def _on_triage_phase(self, payload):
        self.status = "running"
        self.phases.append((payload["phase"], payload["progress"]))

    def _on_codefix_phase(self, payload):
        phase = payload["phase"]
        assert phase in FIX_PHASES
        self.status = phase if phase == "awaiting_approval" else "running"
        self.phases.append(phase)

    def _on_thinking(self, payload):
        self.thoughts.append(payload["thought"])

    def _on_thinking_chunk(self, payload):
        self.thoughts[-1] += payload["chunk"]

    def _on_tool_start(self, payload):
        assert isinstance(payload["tool_args"], dict)
        self.tools.append(payload)

    def _on_tool_complete(self, payload):
        running = [tool for tool in self.tools if "success" not in tool]
        [tool for tool in running if tool["tool_name"] == payload["tool_name"]][-1].update(payload)

    def _on_diff_block(self, payload):
        assert payload.keys() == BLOCK_FIELDS
        self.blocks[payload["block_id"]] = payload

    def _on_block_status(self, payload):
        assert payload["status"] in ("accepted", "rejected")
        self.blocks[payload["block_id"]]["status"] = payload["status"]

    def _on_fix_plan(self, payload):
        self.plan = payload

    def _on_pr_created(self, payload):
        self.pull_request = payload

    def _on_triage_complete(self, payload):
        self.status, self.result = "completed", payload

    def _on_codefix_complete(self, payload):
        assert payload["status"] in ("pr_created", "no_fix", "error")
        self.status, self.result = "completed", payload
