import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from codefix.packages.cache import Cache

MEGABYTE = 2**20


def fill(folder):
    (folder / "data").write_bytes(os.urandom(MEGABYTE))


def use(cache, key):
    with cache.use(key, fill) as folder:
        return folder


def test_entry_is_made_once_however_many_ask_at_once(tmp_path):
    made, together = [], threading.Barrier(8)

    def ask(_):
        together.wait()
        with Cache(tmp_path).use("a", lambda new: made.append(fill(new))) as folder:
            return (folder / "data").read_bytes()

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(ask, range(8)))) == len(made) == 1


def test_what_a_killed_process_left_is_neither_used_nor_in_the_way(tmp_path):
    script = (
        "import os, pathlib, sys; from codefix.packages.cache import Cache\n"
        "make = lambda folder: ((folder / 'half').touch(), os.kill(os.getpid(), 9))\n"
        "Cache(pathlib.Path(sys.argv[1])).use('a', make).__enter__()"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -9

    assert [file.name for file in use(Cache(tmp_path), "a").iterdir()] == ["data"]


def test_entry_that_could_not_be_made_is_tried_again(tmp_path):
    with pytest.raises(ZeroDivisionError), Cache(tmp_path).use("a", lambda _: 1 / 0):
        pass

    assert (use(Cache(tmp_path), "a") / "data").exists()


def test_least_recently_used_goes_first_unless_it_is_in_use(tmp_path):
    cache = Cache(tmp_path, most_bytes=3.5 * MEGABYTE)
    with cache.use("held", fill):
        for key in ("used again", "idle", "used again", "new"):
            use(cache, key)

    assert {entry.name for entry in tmp_path.iterdir()} == {"held", "used again", "new"}


def test_entry_that_is_long_unused_goes_whatever_its_size(tmp_path):
    cache = Cache(tmp_path)
    for file in use(cache, "old").parent.iterdir():
        os.utime(file, (1, 1))
    use(cache, "new")

    assert [entry.name for entry in tmp_path.iterdir()] == ["new"]


def test_users_never_lose_an_entry_to_constant_eviction(tmp_path):
    def work(number):
        key = str(number % 3)
        with Cache(tmp_path, 0).use(key, lambda new: (new / "data").write_text(key)) as folder:
            return all((folder / "data").read_text() == key for _ in range(20))

    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(work, range(60)))
