"""Works each value out once, however many threads ask for it at the same moment."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(Generic[K, V]):
    """Keeps the `most` values that were last asked for, and no failure."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._values: OrderedDict[K, Future[V]] = OrderedDict()
        self._lock = threading.Lock()

    def ready(self, key: K) -> V | None:
        future = self._values.get(key)
        return future.result() if future and future.done() and not future.exception() else None

    def get(self, key: K, compute: Callable[[], V]) -> V:
        return self.get_all([key], lambda _: {key: compute()})[key]

    def get_all(self, keys: Sequence[K], compute: Callable[[list[K]], Mapping[K, V]]) -> dict[K, V]:
        """`compute` is given the keys that no other thread has started on."""
        with self._lock:
            mine: dict[K, Future[V]] = {key: Future() for key in keys if key not in self._values}
            self._values.update(mine)
            futures = {key: self._values[key] for key in keys}
            for key in keys:
                self._values.move_to_end(key)
            while self._most and len(self._values) > self._most:
                self._values.popitem(last=False)
        try:
            values = compute(list(mine)) if mine else {}
        except BaseException as error:
            with self._lock:
                for key, future in mine.items():
                    self._values.pop(key, None)
                    future.set_exception(error)
            raise
        for key, future in mine.items():
            future.set_result(values[key])
        return {key: future.result() for key, future in futures.items()}
