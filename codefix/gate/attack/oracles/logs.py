"""Log injection: the payload starts a line."""

import re
from collections.abc import Sequence

from codefix.gate.attack.interface import Observation, Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import fields

LINE_BREAKS = (
    "\r\n",
    "\n",
    "\r",
    "\r\r\n\n\r\n\n",  # some filters drop only a first match, or only the pair
    # These are decoded after they are checked.
    "%0d%0a",
    "%0A",
    "%250d%250a",
    "\\r\\n",
    "\u010d\u010a",  # their low bytes are CR and LF
)


def _payloads(scene: Scene) -> list[Payload]:
    def worked(seen: Observation, _: Sequence[Observation]) -> bool:
        return bool(re.search(rf"[\r\n]{scene.mark}", seen.printed, re.IGNORECASE))

    return [
        Payload(field.holding(f"{field.value}{line_break}{scene.mark}"), worked)
        for field in fields(scene)
        for line_break in LINE_BREAKS
    ]


ORACLE = Oracle(
    "log injection",
    "Pass the input as the value that is logged, and print the log exactly as the project's own "
    "formatter writes it. Read the input and the log as bytes, so that a carriage return stays "
    "one. Print nothing else that holds the input.",
    _payloads,
)
