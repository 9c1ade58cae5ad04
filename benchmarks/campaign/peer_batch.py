"""Runs in mini-swe-agent's own environment, and drives it as its SWE-bench runner does.

That runner needs a data set and container images. This one keeps its shape: one process, a thread
for each task, the stock agent and prompts, and a trajectory saved at the end of each.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.extra.bubblewrap import (
    BubblewrapEnvironment,
    BubblewrapEnvironmentConfig,
)
from minisweagent.models import get_model

TEST_AND_COMMIT = (
    "python -m unittest && git add app/*.py tests/*.py"
    " && git -c user.name=Agent -c user.email=agent@example.com commit --quiet --message=Fix"
)


def fix(config: dict, venv: str, task: dict[str, str]) -> None:
    clone = task["clone"]
    subprocess.run(["git", "clone", "--quiet", task["repository"], clone], check=True)
    mounts = [word for path in (sys.base_prefix, venv) for word in ("--ro-bind", path, path)]
    environment = BubblewrapEnvironment(
        cwd=clone,
        env=config["environment"]["env"] | {"PATH": f"{venv}/bin:/usr/bin:/bin"},
        wrapper_args=[*BubblewrapEnvironmentConfig().wrapper_args, *mounts, "--unshare-net"],
        timeout=300,
    )
    agent = DefaultAgent(get_model(config=config["model"]), environment, **config["agent"])
    ending = agent.run(f"{task['module']} passes untrusted data to pickle.loads.")
    agent.save(Path(f"{clone}.traj.json"))
    committed = environment.execute({"command": TEST_AND_COMMIT})
    if ending["exit_status"] != "Submitted" or committed["returncode"]:
        raise RuntimeError(f"{clone}: {ending['exit_status']}: {committed['output']}")


def main() -> None:
    batch, config = json.loads(Path(sys.argv[1]).read_text()), get_config_from_spec("mini.yaml")
    config["model"]["model_kwargs"] |= {
        "api_base": os.environ["OPENAI_COMPAT_BASE_URL"],
        "api_key": os.environ["OPENAI_COMPAT_API_KEY"],
        "max_tokens": 4096,
    }
    with ThreadPoolExecutor(batch["workers"]) as threads:
        list(threads.map(partial(fix, config, batch["venv"]), batch["tasks"]))


if __name__ == "__main__":
    main()
