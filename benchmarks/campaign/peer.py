"""mini-swe-agent's side: the same turns as shell commands, and a check of what it committed."""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.campaign.meter import Meter
from benchmarks.campaign.workload import Workload, empty_venv, offline, scripted_model
from tests.providers import Seen, Turn
from tests.providers.chat import Compatible
from tests.repositories import git

RELEASE = "mini-swe-agent==2.4.6"
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


class Unstreamed(Compatible):
    """The peer asks for each answer in one piece."""

    content_type = "application/json"

    def admit(self, headers: Any, request: dict[str, Any], key: str) -> None:
        super().admit(headers, request | {"stream": True}, key)

    def events(self, turn: Turn, seen: Seen) -> Iterator[bytes]:
        calls = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for call_id, name, arguments in turn.written_calls()
        ]
        message = {"role": "assistant", "content": turn.text, "tool_calls": calls}
        usage = {"prompt_tokens": seen.tokens, "completion_tokens": turn.tokens}
        reply = {"id": "chat-1", "object": "chat.completion", "created": 1, "model": self.model}
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": "tool_calls"}]
        reply["usage"] = usage | {"total_tokens": sum(usage.values())}
        yield json.dumps(reply).encode()


def measure(folder: Path, workload: Workload) -> Meter:
    """The whole batch, with its start. Installing and checking are not timed."""
    python = _install(folder / "installed")
    one_fix = replace(workload, repositories=1, each=1, delay=0)
    _batch(python, folder / "first", one_fix)  # so that Python has compiled its modules
    return _batch(python, folder / "measured", workload)


def _install(folder: Path) -> Path:
    uv, python = Path(sys.executable).with_name("uv"), folder / "bin" / "python"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, RELEASE], check=True)
    return python


def _batch(python: Path, folder: Path, workload: Workload) -> Meter:
    venv, script = empty_venv(folder), workload.script()
    tasks = [
        {"repository": str(one), "clone": f"{one}-fix-{n}", "module": f"app/kind_{n}.py"}
        for one in workload.make_repositories(folder)
        for n in range(workload.each)
    ]
    batch = {"tasks": tasks, "workers": workload.concurrency, "venv": str(venv)}
    (folder / "batch.json").write_text(json.dumps(batch))
    command = [python, "-I", Path(__file__).with_name("peer_batch.py"), folder / "batch.json"]
    with scripted_model(lambda seen: _in_shell(script(seen), seen)) as model:
        model.dialect = Unstreamed()
        environment = offline(model) | {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "MSWEA_GLOBAL_CONFIG_DIR": str(folder / "config"),
            "MSWEA_MODEL_NAME": f"openai/{model.dialect.model}",
            "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",
            "MSWEA_SILENT_STARTUP": "1",
        }
        with (
            subprocess.Popen(command, env=environment, cwd=folder) as process,
            Meter(process.pid, model) as meter,
        ):
            process.wait()
    if process.returncode:
        raise SystemExit("mini-swe-agent's batch failed")
    for task in tasks:
        _check(Path(task["clone"]), task["module"], venv)
    return meter


def _in_shell(turn: Turn, seen: Seen) -> Turn:
    """The peer's only tool is bash, and it ends with a command too."""
    if failed := [one for one in seen.results if json.loads(one)["returncode"]]:
        raise RuntimeError(f"a command of mini-swe-agent's failed: {failed}")
    commands = [_command(*call) for call in turn.calls] or [SUBMIT]
    return replace(turn, calls=[("bash", {"command": command}) for command in commands])


def _command(tool: str, arguments: dict[str, Any]) -> str:
    match tool, arguments:
        case "github_read", {"file_path": path}:
            return shlex.join(["nl", "-ba", path])
        case ("github_find_references", {"symbol": text}) | ("github_grep", {"pattern": text}):
            return shlex.join(["grep", "-rn", "--include=*.py", text, "."])
        case "github_edit", {"file_path": path, "old_string": old, "new_string": new}:
            return shlex.join(["sed", "-i", f"s/{old}/{new}/", path])
        case "github_write", {"file_path": path, "content": content}:
            return _write(path, content)
        case "github_harness", {"source": source, "ordinary": [ordinary]}:
            run = "CYPHERFIX_INPUT=/tmp/input PYTHONPATH=. python /tmp/attack.py"
            return (
                f"{_write('/tmp/attack.py', source)} && {_write('/tmp/input', ordinary)} && {run}"
            )
        case "github_bash", {"command": command}:
            return command
    raise ValueError(f"no shell command stands for {tool}")


def _write(path: str, content: str) -> str:
    return f"printf %s {shlex.quote(content)} > {shlex.quote(path)}"


def _check(clone: Path, module: str, venv: Path) -> None:
    changed = git(clone, "diff", "--name-only", "origin/main", "HEAD").split()
    is_fixed = "pickle" not in git(clone, "show", f"HEAD:{module}")
    if not is_fixed or len(changed) != 2 or git(clone, "diff", "HEAD"):
        raise SystemExit(f"{clone.name}: the fix and its test are not committed, only {changed}")
    command = [venv / "bin" / "python", "-m", "unittest"]
    if (tests := subprocess.run(command, cwd=clone, capture_output=True, text=True)).returncode:
        raise SystemExit(f"{clone.name}: {tests.stderr}")
