"""Serves unix sockets from one thread of the host."""

import asyncio
import os
import socket
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from sandbox.network.streams import Stream, unbuffered

Answer = Callable[[Stream], Awaitable[None]]
_Result = TypeVar("_Result")

MOST_CONNECTIONS = 200  # to one socket; further ones wait
_BACKLOG = 1024
_PAUSE_SECONDS = 0.1


class Switchboard:
    """Leaves no connection and no thread behind."""

    def __init__(self, most_connections: int = MOST_CONNECTIONS) -> None:
        self._most_connections = most_connections
        self._listeners: list[socket.socket] = []
        self._tasks: set[asyncio.Task[None]] = set()

    def __enter__(self) -> Self:
        self._loop = asyncio.SelectorEventLoop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="network", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.wait_for(self._hang_up())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for listener in self._listeners:
            listener.close()

    def listen(self, path: Path, answer: Answer) -> None:
        self._listeners.append(listener := socket.socket(socket.AF_UNIX))
        # A socket's path may have only 108 bytes, so its folder is named by a descriptor.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            listener.bind(f"/proc/self/fd/{folder}/{path.name}")
        finally:
            os.close(folder)
        path.chmod(0o666)  # A container's user may not be ours.
        listener.listen(_BACKLOG)
        listener.setblocking(False)
        self._loop.call_soon_threadsafe(self._start, self._accept(listener, answer))

    def wait_for(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _accept(self, listener: socket.socket, answer: Answer) -> None:
        room = asyncio.Semaphore(self._most_connections)
        while await room.acquire():
            try:
                connection, _ = await self._loop.sock_accept(listener)
            except OSError:  # Out of descriptors, for now.
                room.release()
                await asyncio.sleep(_PAUSE_SECONDS)
            else:
                self._start(_attend(connection, answer)).add_done_callback(lambda _: room.release())

    async def _hang_up(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def _attend(connection: socket.socket, answer: Answer) -> None:
    with suppress(OSError):
        client = unbuffered(await asyncio.open_unix_connection(sock=connection))
        try:
            await answer(client)
        finally:
            client.drop()
