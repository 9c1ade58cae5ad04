"""Header injection: the payload starts a line among the headers."""

import re
from collections.abc import Sequence

from codefix.gate.attack.interface import Observation, Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import fields
from codefix.gate.attack.oracles.logs import LINE_BREAKS

_HEADER = re.compile(r"^[\w-]+:", re.MULTILINE)


def _payloads(scene: Scene) -> list[Payload]:
    def worked(seen: Observation, ordinary: Sequence[Observation]) -> bool:
        # It must come out of a header that ordinary runs have: an error or a body may quote it.
        names = {name for run in ordinary for name in _HEADER.findall(run.stdout)}
        start = "|".join(map(re.escape, names))
        forged = rf"^(?:{start})[^\r\n]*[\r\n]+{scene.mark}"
        return not seen.refused and bool(re.search(forged, seen.stdout, re.I | re.MULTILINE))

    # The last ending passes a filter of colons and spaces.
    endings = [*(f"{each}{scene.mark}: 1" for each in LINE_BREAKS), f"\r\n\r\n{scene.mark}"]
    return [
        Payload(field.holding(field.value + ending), worked)
        for field in fields(scene)
        for ending in endings
    ]


ORACLE = Oracle(
    "header injection",
    "Pass the input as the value that reaches the header, and print the headers as they are sent, "
    "each on a line as `Name: value`. Read the input as bytes, to keep a carriage return.",
    _payloads,
)
