"""Opens connections, serves unix sockets, and copies bytes between connections."""

import asyncio
import os
import socket
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

CHUNK_BYTES = 2**16
_CONNECT_SECONDS = 10

_Result = TypeVar("_Result")

MOST_CONNECTIONS = 200  # to one socket; further ones wait
_BACKLOG = 1024
_PAUSE_SECONDS = 0.1


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, content: bytes) -> None:
        self.writer.write(content)
        await self.writer.drain()

    def drop(self) -> None:
        """Closes at once. Nothing that was sent is lost, since `send` leaves no buffer."""
        self.writer.transport.abort()


Handler = Callable[[Stream], Awaitable[None]]


def unbuffered(ends: tuple[asyncio.StreamReader, asyncio.StreamWriter]) -> Stream:
    ends[1].transport.set_write_buffer_limits(0)
    return Stream(*ends)


async def connect(hosts: Sequence[str], port: int) -> Stream:
    """Connects to the first of the hosts that answers."""
    for host in hosts[:-1]:
        with suppress(OSError):
            return await _connect_to(host, port)
    return await _connect_to(hosts[-1], port)


async def _connect_to(host: str, port: int) -> Stream:
    async with asyncio.timeout(_CONNECT_SECONDS):
        return unbuffered(await asyncio.open_connection(host, port))


async def carry(idle_seconds: float | None, *ways: tuple[Stream, Stream]) -> None:
    """Copies each source to its sink until all end, one breaks, or all are idle too long."""
    loop = asyncio.get_running_loop()

    def reset_timeout() -> None:
        if idle_seconds is not None and not silence.expired():
            silence.reschedule(loop.time() + idle_seconds)

    try:
        async with asyncio.timeout(idle_seconds) as silence, asyncio.TaskGroup() as group:
            for source, sink in ways:
                group.create_task(_copy(source, sink, reset_timeout))
    except* OSError:
        pass


async def _copy(source: Stream, sink: Stream, reset_timeout: Callable[[], None]) -> None:
    while chunk := await source.reader.read(CHUNK_BYTES):
        await sink.send(chunk)
        reset_timeout()
    if not sink.writer.is_closing():
        sink.writer.write_eof()


class SocketServer:
    """Serves unix sockets from one thread, and leaves no connection or thread behind."""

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
        self.wait_for(self._close_connections())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for listener in self._listeners:
            listener.close()

    def listen(self, path: Path, answer: Handler) -> None:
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

    async def _accept(self, listener: socket.socket, answer: Handler) -> None:
        room = asyncio.Semaphore(self._most_connections)
        while await room.acquire():
            try:
                connection, _ = await self._loop.sock_accept(listener)
            except OSError:  # Out of descriptors, for now.
                room.release()
                await asyncio.sleep(_PAUSE_SECONDS)
            else:
                self._start(_serve(connection, answer)).add_done_callback(lambda _: room.release())

    async def _close_connections(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def _serve(connection: socket.socket, answer: Handler) -> None:
    with suppress(OSError):
        client = unbuffered(await asyncio.open_unix_connection(sock=connection))
        try:
            await answer(client)
        finally:
            client.drop()
