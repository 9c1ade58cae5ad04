"""Where a command's words go: results to standard output, and progress to standard error."""

import re
import sys
from collections.abc import Mapping

from msgspec import json
from rich.console import Console, RenderableType
from rich.text import Text

# Escape codes could redraw the terminal, and direction marks could disguise a diff.
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPE_WIDTH = 140


def plain(text: object, style: str = "") -> Text:
    """Text from anywhere, shown as it is and never obeyed."""
    lines = str(text).replace("\r\n", "\n")
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], lines), style)


class Screen:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.progress = Console(stderr=True, highlight=False)
        width = None if sys.stdout.isatty() else _PIPE_WIDTH
        self._results = Console(quiet=as_json, highlight=False, width=width)
        self._has_answered = False

    def tell(self, line: str) -> None:
        self.progress.print(plain(line, "dim"), soft_wrap=True)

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
            self.write(json.format(json.encode(document)) + b"\n")

    def keep_for_document(self) -> None:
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
