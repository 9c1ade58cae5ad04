"""Joins ports of the loopback to unix sockets, in one process. See start.sh."""

import asyncio
import os
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path


async def pour(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while not source.at_eof():
            sink.write(await source.read(2**16))
            await sink.drain()
    with suppress(OSError):
        sink.write_eof()


async def join(path: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer):
        far_reader, far_writer = await asyncio.open_unix_connection(path)
        with closing(far_writer):
            await asyncio.gather(pour(reader, far_writer), pour(far_reader, writer))


async def main() -> None:
    for path in sys.argv[1:]:
        listen = partial(asyncio.start_server, partial(join, path), port=int(Path(path).stem))
        await listen(host="127.0.0.1", backlog=1024)
        with suppress(OSError):
            await listen(host="::1", backlog=1024)
    os.write(1, b"ready")
    for output in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
