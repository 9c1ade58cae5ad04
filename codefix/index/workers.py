"""Parses many files at once in child processes, since a parse with a deadline holds the GIL."""

import gc
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from msgspec import msgpack, structs

from codefix.index.outline import Outline, Parsed, Unparsed
from codefix.index.parsing import parse_file

_WORKERS = min(os.cpu_count() or 1, 4)
_FEW_BYTES = 2**19  # parsed sooner here than by processes that have to start first
_BATCH_FILES = 500
_BATCH_SECONDS = 300


def parse_files(root: Path, paths: Sequence[str]) -> dict[str, Parsed]:
    sizes = {path: (root / path).stat().st_size for path in paths}
    if len(paths) == 1 or sum(sizes.values()) <= _FEW_BYTES:
        return {path: parse_file(root, path) for path in paths}
    count = _WORKERS * (len(paths) // (_WORKERS * _BATCH_FILES) + 1)
    by_size = sorted(paths, key=sizes.__getitem__)
    with ThreadPoolExecutor(_WORKERS) as pool:
        batches = pool.map(partial(_in_child, root), (by_size[n::count] for n in range(count)))
        return {path: parsed for batch in batches for path, parsed in batch.items()}


def _in_child(root: Path, paths: Sequence[str]) -> dict[str, Parsed]:
    try:
        child = subprocess.run(
            [sys.executable, "-m", __name__, root.absolute()],
            cwd=Path(__file__).parents[2],  # Python imports from here, so never from a checkout
            input=msgpack.encode(paths),
            capture_output=True,
            timeout=_BATCH_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        return dict.fromkeys(paths, Unparsed("its parser's process failed"))
    parsed = msgpack.decode(child.stdout, type=list[Parsed])
    return dict(zip(paths, map(_sharing_names, parsed), strict=True))


def _sharing_names(parsed: Parsed) -> Parsed:
    if not isinstance(parsed, Outline):
        return parsed
    names = map(sys.intern, parsed.uses)
    return structs.replace(parsed, uses=dict(zip(names, parsed.uses.values(), strict=True)))


if __name__ == "__main__":
    gc.disable()  # parsing makes many objects, and no cycles
    batch = msgpack.decode(sys.stdin.buffer.read(), type=list[str])
    sys.stdout.buffer.write(msgpack.encode([parse_file(Path(sys.argv[1]), path) for path in batch]))
