"""Lets one thread at a time use Python's own parser on a repository's code."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_LOCK = threading.RLock()


@contextmanager
def parsing_python() -> Iterator[None]:
    """Before Python 3.11.8 two parses at once can fail, and the warnings' filters are global."""
    with _LOCK, warnings.catch_warnings(action="ignore"):  # about the code's own escapes
        yield
