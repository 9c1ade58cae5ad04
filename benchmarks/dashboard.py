"""What Ray's dashboard adds to a private cluster: at its start, and while 64 actors take calls."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

ACTORS = 64
SECONDS = 15


class Idler:
    def call(self) -> None: ...


def rays_own() -> tuple[float, float]:
    """The processor seconds and megabytes (PSS) of Ray's processes, other than its workers."""
    cpu = memory = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if not process.cmdline()[0].startswith(("ray::Idler", "ray::IDLE")):
                cpu += sum(process.cpu_times()[:2])
                memory += process.memory_full_info().pss / 1e6
    return cpu, memory


def measure(dashboard: bool) -> None:
    from actors.calls import ray, spawn
    from actors.cluster import local_cluster

    began = time.monotonic()
    with local_cluster(dashboard=dashboard):
        seconds = time.monotonic() - began
        time.sleep(5)  # some of its processes are still importing
        at_start, _ = rays_own()
        actors = [spawn(Idler, name=str(number)) for number in range(ACTORS)]
        ray.get([actor.call.remote() for actor in actors])
        before, began = rays_own()[0], time.monotonic()
        while time.monotonic() - began < SECONDS:
            ray.get([actor.call.remote() for actor in actors])
            time.sleep(0.5)
        after, memory = rays_own()
        share = (after - before) / (time.monotonic() - began)
    print(
        f"dashboard {'on' if dashboard else 'off'}: starts in {seconds:.1f} s, using {at_start:.1f}"
        f" s of a core; then {share:.0%} of a core and {memory:.0f} MB"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1] == "on")
    else:
        for choice in ("off", "on"):
            subprocess.run([sys.executable, "-m", "benchmarks.dashboard", choice], check=True)
