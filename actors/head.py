"""A program that runs `ray start` until its standard input closes, which a killed parent's does.

It is run by its path, since importing `actors` would put the user's HOME back.
"""

import gc
import os
import signal
import sys
import threading
import time
from typing import Any

STOP_SECONDS = 10


def start_hook(options: Any, _is_head: bool) -> None:
    """Two defaults of `ray.init` for which `ray start` has no flag."""
    options.ray_client_server_port = None  # no Ray Client server
    if options.include_dashboard is not False:
        options.dashboard_port = None  # 8265, or the next that is free


def _stop_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)  # on which Ray stops its processes in order
    time.sleep(STOP_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)  # they die with this one


if __name__ == "__main__":
    threading.Thread(target=_stop_when_closed, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a worker that read the pipe would hang
    os.environ["RAY_START_HOOK"] = "__main__.start_hook"
    gc.set_threshold(50_000)
    # Ray's other commands take half of its time to load, and it goes on without them.
    sys.modules.update(dict.fromkeys(["ray.serve", "ray.util.state", "ray.job_submission"]))  # type: ignore[arg-type]
    from ray.scripts.scripts import main

    main()  # type: ignore[no-untyped-call]
