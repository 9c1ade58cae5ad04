"""Gives a command's environment to its actors on the head of a cluster that it did not start.

Ray's own way would copy every credential to every node, and show it in the dashboard.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from actors.calls import this_node


def save_environment(folder: str) -> None:
    ours = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    Path(folder, this_node()).write_text(json.dumps(ours))


def load_environment(folder: str) -> None:
    with suppress(OSError):  # this is another node, or the command has ended
        os.environ.update(json.loads(Path(folder, this_node()).read_text()))
