"""Turns an edit into the diff block on which a person decides."""

from collections.abc import Sequence
from secrets import token_hex

from msgspec import Struct

from codefix.source.languages import language_of
from codefix.tools.view import View, is_binary, shared_ends, split_lines
from cypherfix_core.masking import mask
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.changes import Edit

CONTEXT_LINES = 3
_DISTINCTIVE = 8  # a shorter value is too likely to be an ordinary word elsewhere


class Proposed(Struct, frozen=True):
    """An edit that is on disk, and waits to be kept or undone."""

    edit: Edit
    block: Block


def block_for(edit: Edit, secrets: Sequence[str]) -> Block:
    """Whole lines with their newlines, from the first changed to the last, numbered as before."""
    before, after = _text_of(edit.before), _text_of(edit.after)
    # An edit can take away the name or the marker by which a detector knew a value.
    views = View(before, secrets), View(after, secrets)
    known = {value for view in views for value in view.hidden if len(value) >= _DISTINCTIVE}
    old, new = (split_lines(_hide(view.text, known)) for view in views)
    head, tail = shared_ends(*(split_lines(each.decode("latin-1")) for each in (before, after)))
    end = len(old) - tail
    return Block(
        block_id=f"block-{token_hex(4)}",
        file_path=mask(edit.path, secrets),
        language=(language_of(edit.path) or "text").replace("c_sharp", "csharp"),  # RedAmon's name
        old_code="".join(old[head:end]),
        new_code="".join(new[head : len(new) - tail]),
        context_before="".join(old[max(0, head - CONTEXT_LINES) : head]),
        context_after="".join(old[end : end + CONTEXT_LINES]),
        start_line=head + 1,
        end_line=max(head + 1, end),
        description="New file" if edit.before is None else "Deleted file" * (edit.after is None),
    )


def _hide(text: str, values: set[str]) -> str:
    return mask(text, values) if any(value in text for value in values) else text


def _text_of(content: bytes | None) -> bytes:
    if content and is_binary(content):
        return b"(binary, %d bytes)\n" % len(content)
    return content or b""
