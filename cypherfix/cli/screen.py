"""A command's output: results to standard output, and progress to standard error."""

import io
import os
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, TextIO

from rich.console import Console, RenderableType
from rich.text import Text

from cypherfix.service.exports.formats import write_json
from cypherfix_core.errors import CypherFixError

# Escape codes could redraw the terminal, and direction marks could disguise a diff.
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPE_WIDTH = 140
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_RESULTS, _PROGRESS = 1, 2


def plain(text: object, style: str = "") -> Text:
    """Text from anywhere, with control characters escaped."""
    lines = str(text).replace("\r\n", "\n")
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], lines), style)


class Screen:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.progress = Console(stderr=True, highlight=False)
        width = None if sys.stdout.isatty() else _PIPE_WIDTH
        self._results = Console(quiet=as_json, highlight=False, width=width)
        self._has_answered = False
        self.has_live_display = False

    def tell(self, line: str) -> None:
        self.progress.print(plain(line, "dim"), soft_wrap=True)

    def tell_wait(self, line: str) -> None:
        """A live display names the waits itself."""
        if not self.has_live_display:
            self.tell(line)

    def show(self, *parts: RenderableType) -> None:
        """For people. With `--json` it prints nothing."""
        for part in parts:
            if isinstance(part, str | Text):
                self._results.print(plain(part) if isinstance(part, str) else part, soft_wrap=True)
            else:
                self._results.print(part)

    def answer(self, document: Mapping[str, object]) -> None:
        """For programs. It prints only with `--json`, and only once."""
        if self.as_json and not self._has_answered:
            self._has_answered = True
            self.write(write_json(document).encode())

    def reserve_stdout(self) -> None:
        """From now on, what is for people goes with the progress."""
        self._results.file = sys.stderr
        self._results.quiet = self.as_json

    def write(self, document: bytes) -> None:
        sys.stdout.buffer.write(document)
        sys.stdout.flush()

    def fail(self, message: str) -> None:
        lines = [plain(" ".join(line.split())) for line in message.splitlines() if line.strip()]
        for line in lines:
            self.progress.print(Text.assemble(("cypherfix: ", "red"), line), soft_wrap=True)
        self.answer({"error": "\n".join(line.plain for line in lines)})


def guard_streams() -> None:
    """A full disk or a closed stream fails the command only if it loses results."""
    sys.stdout = _guarded(sys.stdout, _RESULTS)
    sys.stderr = _guarded(sys.stderr, _PROGRESS)


def _guarded(stream: TextIO | None, descriptor: int) -> TextIO:
    if stream is None:  # it was closed before the command began
        _discard(descriptor)
    file = io.BufferedWriter(_Output(descriptor, "w", closefd=False))
    encoding = stream.encoding if stream else None
    return io.TextIOWrapper(file, encoding, "backslashreplace", line_buffering=True)


class _Output(io.FileIO):
    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except OSError as error:
            _discard(self.fileno())  # or what is still buffered would fail again at the exit
            if self.fileno() == _PROGRESS:
                return super().write(data)
            if isinstance(error, BrokenPipeError):  # as after `| head`, which needs no message
                raise
            raise CypherFixError(f"standard output: cannot be written ({error.strerror})") from None


def _discard(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
