"""Measures the time, memory and processor use of a process and of all that it starts."""

import re
import threading
import time
from collections import Counter
from contextlib import suppress
from typing import Self

import psutil

from tests.providers.server import StandIn

REST = 30  # times as long as a sample took: reading the memory of 70 processes takes half a second


class Meter:
    """Counts only what happens inside its `with`, so the process may be a running server."""

    def __init__(self, pid: int, model: StandIn) -> None:
        self._root = psutil.Process(pid)
        self._model = model
        self._used: dict[int, tuple[str, float, float]] = {}  # kind, own seconds, its children's
        self._ended = threading.Event()
        self._sampler = threading.Thread(target=self._keep_sampling)
        self.peak_bytes = 0

    def __enter__(self) -> Self:
        self._began = time.perf_counter()
        self._turns, self._own = len(self._model.seen), time.process_time()
        self._idle = psutil.cpu_times().idle
        self._sample_processor()
        self._before = dict(self._used)
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._began
        self.turns = len(self._model.seen) - self._turns
        own, idle = time.process_time() - self._own, psutil.cpu_times().idle - self._idle
        self._ended.set()
        self._sampler.join()
        self._sample_processor()
        self.core_seconds = self.seconds * psutil.cpu_count() - idle - own  # on a quiet machine
        self.parts = self._by_kind()
        self.parts["between samples, or other programs"] = self.core_seconds - self.parts.total()
        self.parts.update({"the scripted model and this meter": own, "idle": idle})

    def _keep_sampling(self) -> None:
        pause = 1.0
        while not self._ended.wait(pause):
            began, total = time.thread_time(), 0
            for process in self._sample_processor():
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
            self.peak_bytes = max(self.peak_bytes, total)
            pause = max(1.0, REST * (time.thread_time() - began))

    def _sample_processor(self) -> list[psutil.Process]:
        family = []
        with suppress(psutil.Error):
            family = [self._root, *self._root.children(recursive=True)]
        for process in family:
            with suppress(psutil.Error):
                used, kind = process.cpu_times(), self._kind(process)
                if kind:
                    started = used.children_user + used.children_system
                    self._used[process.pid] = kind, used.user + used.system, started
        return family

    def _by_kind(self) -> Counter[str]:
        spent: Counter[str] = Counter()
        for pid, (kind, own, started) in self._used.items():
            _, own_before, started_before = self._before.get(pid, (kind, 0, 0))
            spent[kind] += own - own_before
            if kind.endswith("Actor"):
                spent[f"{kind}: git, ripgrep and sandboxes"] += started - started_before
        return +spent

    def _kind(self, process: psutil.Process) -> str | None:
        """None for a short-lived one, which is counted with whoever started it."""
        line = " ".join(process.cmdline())
        if actor := re.match(r"ray::(\w+Actor|ServeReplica)", line):
            return actor[1]
        if process == self._root:
            return "the command"
        return "Ray itself" if re.search(r"/ray/|^ray::", line) else None
