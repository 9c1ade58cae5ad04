"""Formats source for an answer. Secrets are masked before lines are joined or cut."""

import re
from collections.abc import Mapping, Sequence

from codefix.index.outline import Definition, Parsed, Unparsed
from cypherfix_core.masking import mask
from cypherfix_core.prose import listed

MAX_LINE_CHARS = 200

_SIGNATURE_LINES = 24
# A secret that only the caller knows must be left whole or not at all.
_WHOLE_WORDS = re.compile(r""".*[\s"'`(,]|""")


def excerpt(lines: Sequence[bytes], most: int = MAX_LINE_CHARS) -> str:
    source = mask(b"\n".join(lines).decode("utf-8-sig", errors="replace"))
    text = re.sub(r"(?<=\()\s*\n\s*|,?\s*\n\s*(?=\))", "", source.strip())
    text = " ".join(line.strip() for line in text.splitlines())
    if len(text) <= most:
        return text
    return f"{_WHOLE_WORDS.findall(text[: most - 3])[0]}..."


def signature(lines: Sequence[bytes], definition: Definition, most: int = MAX_LINE_CHARS) -> str:
    """The line with the name, and those that its parameters go on over."""
    own = lines[definition.line - 1 : definition.last_line][:_SIGNATURE_LINES]
    depth = 0
    for count, line in enumerate(own, 1):
        depth += line.count(b"(") - line.count(b")")
        if depth <= 0 or line.rstrip().endswith(b"{"):
            return excerpt(own[:count], most)
    return excerpt(own, most)


def span(definition: Definition) -> str:
    first, last = definition.line, definition.last_line
    return f"{first}-{last}" if last > first else str(first)


def unparsed_note(parsed: Mapping[str, Parsed]) -> list[str]:
    files = [f"{path} ({p.reason})" for path, p in parsed.items() if isinstance(p, Unparsed)]
    return [f"[Passed over: {listed(files)}. github_grep searches them.]"] if files else []
