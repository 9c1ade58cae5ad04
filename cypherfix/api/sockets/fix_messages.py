"""Translates one fix session's events into the messages that RedAmon's browser understands."""

from collections import Counter
from typing import Any

from msgspec import DecodeError, json, to_builtins

from cypherfix.api.sockets.protocol import Message, error
from cypherfix_core import events
from cypherfix_core.events import Phase
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.store.events import RunEvent

ARGUMENT_CHARS = 200
SUMMARY_CHARS = 500

# RedAmon has three statuses. Other outcomes are `error`, as `no_fix` means that none is needed.
_STATUS = {
    Outcome.PR_CREATED: "pr_created",
    Outcome.BRANCH_CREATED: "pr_created",
    Outcome.AWAITING_REVIEW: "no_fix",
    Outcome.NO_FIX: "no_fix",
}
_HEADLINES = {
    Outcome.PR_CREATED: "The pull request is open",
    Outcome.BRANCH_CREATED: "The fix is on the branch {branch}, without a pull request",
    Outcome.AWAITING_REVIEW: "The fix waits in the review queue",
    Outcome.NO_FIX: "Nothing to change",
    Outcome.STOPPED: "Stopped",
}


class FixTranslator:
    """`client_id` is the id by which the client knows the remediation."""

    def __init__(self, client_id: str) -> None:
        self._client_id = client_id
        self._streamed = ""

    def of(self, event: RunEvent) -> list[Message]:
        streamed, self._streamed = self._streamed, ""
        match event:
            case events.ThoughtStreamed(_, chunk):
                self._streamed = streamed + chunk
                return [_appended(chunk) if streamed else note(chunk)]
            case events.Thought(_, text):
                return _unstreamed(text, streamed)
        message = _message_for(event)
        if message is None:  # such as guidance, which comes in the middle of a thought
            self._streamed = streamed
        return [message] if message else []

    def ending(self, fix: Fix) -> list[Message]:
        if fix.outcome in _HEADLINES:
            told = note(f"{_HEADLINES[fix.outcome].format(branch=fix.branch)}: {fix.reason}")
        else:
            told = error(fix.reason, recoverable=False)
        if fix.outcome is Outcome.STOPPED:
            return [told, Message("stopped")]
        complete = {
            "remediation_id": self._client_id,
            "status": _STATUS.get(fix.outcome, "error"),
            "pr_url": fix.pr_url,
            "outcome": fix.outcome,
            "reason": fix.reason,
            "branch": fix.branch,
            "verified": fix.verified,
        }
        opened = [self._pull_request(fix, fix.pr_url)] if fix.pr_url else []
        return [told, *opened, Message("codefix_complete", complete)]

    def _pull_request(self, fix: Fix, url: str) -> Message:
        number, lines = url.rpartition("/")[2], _diff_counts(fix.diff)
        return Message(
            "pr_created",
            {
                "pr_url": url,
                "pr_number": int(number) if number.isdecimal() else None,
                "branch": fix.branch,
                "title": fix.pr_title,
                "files_changed": lines["file"],
                "additions": lines["+"],
                "deletions": lines["-"],
            },
        )


def note(text: str) -> Message:
    """Opens an entry in the browser's log, which is its only place for a text of ours."""
    return Message("thinking", {"thought": text})


def _appended(chunk: str) -> Message:
    return Message("thinking_chunk", {"chunk": chunk})


def _unstreamed(whole: str, streamed: str) -> list[Message]:
    """A model's reasoning comes first in the whole, and may not have been streamed."""
    before, found, after = whole.rpartition(streamed) if streamed else ("", "", whole)
    if not found:
        return [note(whole)]
    rest = [_appended(after)] if after else []
    return [*rest, note(before.strip())] if before.strip() else rest


def _message_for(event: RunEvent) -> Message | None:
    name: str
    payload: dict[str, Any]
    match event:
        case events.PhaseEntered(_, phase, description) if phase is not Phase.CHECKED:
            name, payload = "codefix_phase", {"phase": phase, "description": description}
        case events.FixPlanned(_, plan):
            name, payload = "fix_plan", to_builtins(plan) | {"estimated_blocks": len(plan.files)}
        case events.ToolStarted(_, tool, arguments):
            name, payload = "tool_start", {"tool_name": tool, "tool_args": _arguments(arguments)}
        case events.ToolEnded(_, tool, succeeded, output):
            outcome = {"success": succeeded, "output_summary": output[:SUMMARY_CHARS]}
            name, payload = "tool_complete", {"tool_name": tool, **outcome}
        case events.BlockProposed(_, block):
            name, payload = "diff_block", to_builtins(block)
        case events.BlockDecided(_, block_id, accepted):
            status = "accepted" if accepted else "rejected"
            name, payload = "block_status", {"block_id": block_id, "status": status}
        case _:
            return None
    return Message(name, payload)


def _arguments(written: str) -> dict[str, str]:
    try:
        arguments = json.decode(written, type=dict[str, Any])
    except (DecodeError, RecursionError):  # a model wrote them, and the log may have cut them
        arguments = {"arguments": written}
    return {name: str(value)[:ARGUMENT_CHARS] for name, value in arguments.items()}


def _diff_counts(diff: str) -> Counter[str]:
    """Its files, and its lines by their first character."""
    counts: Counter[str] = Counter()
    in_hunk = False
    for line in diff.split("\n"):
        if line.startswith("diff --git "):
            counts["file"] += 1
            in_hunk = False
        elif in_hunk:
            counts[line[:1]] += 1
        else:
            in_hunk = line.startswith("@@")
    return counts
