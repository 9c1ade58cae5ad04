"""How long `cypherfix serve` takes to be ready, beside an empty application on the same Ray."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EMPTY = """
import sys
from actors.cluster import local_cluster
from actors.serving import deploy, serve

with local_cluster(dashboard=True) as cluster:
    app = serve.deployment(lambda: None, name="empty").bind()
    deploy(app, "127.0.0.1", int(sys.argv[1]), cluster.folder)
    print("ready", flush=True)
    sys.stdin.read()
"""


def seconds_to_first_line(*command: str) -> float:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    with tempfile.TemporaryDirectory() as home:
        began = time.monotonic()
        with subprocess.Popen(
            [*command, port],
            env={"PATH": os.environ["PATH"], "CYPHERFIX_HOME": home},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            assert process.stdout.readline(), "it did not start"
            seconds = time.monotonic() - began
            if "serve" in command:
                process.terminate()
    return seconds


if __name__ == "__main__":
    empty = seconds_to_first_line(sys.executable, "-c", EMPTY)
    ours = seconds_to_first_line(
        str(Path(sys.executable).with_name("cypherfix")), "serve", "--port"
    )
    print(f"empty application {empty:.1f} s, CypherFix {ours:.1f} s: {ours / empty:.2f} times")
