"""XML external entities: the parser reads the canary, or calls the listener."""

import re
from collections.abc import Iterator

from codefix.gate.attack.interface import OUTSIDE, Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import Field, fields
from codefix.gate.attack.oracles.signs import called, either, shows

_ELEMENT = re.compile(r"<([^\W\d][\w:.-]*)")
_LEAF_END = re.compile(r"(<[^\W\d][^<>]*(?<!/)>[^<]*)(?=</)")


def _payloads(scene: Scene) -> list[Payload]:
    documents = [field for field in fields(scene) if field.value.lstrip().startswith("<")]
    return [each for field in documents or [Field("<a>a</a>")] for each in _for_field(scene, field)]


def _for_field(scene: Scene, field: Field) -> Iterator[Payload]:
    first = _ELEMENT.search(field.value)
    root, body = (first[1], field.value[first.start() :]) if first else ("a", "<a>a</a>")

    def with_text(text: str) -> str:
        filled, count = _LEAF_END.subn(lambda leaf: leaf[1] + text, body)
        return filled if count else f"<{root}>{text}</{root}>"

    canary, listener = scene.canary_file, f"http://127.0.0.1:{scene.port}/{scene.mark}"
    dtd = OUTSIDE / f"{scene.mark}.dtd"
    used = with_text("&e;")
    plain = f'<!DOCTYPE {root} [<!ENTITY e SYSTEM "file://{canary}">]>{used}'
    include = f'<i:include xmlns:i="http://www.w3.org/2001/XInclude" parse="text" href="{canary}"/>'
    documents = [
        plain,
        f"<!--{' ' * 4096}-->\n<!DOCTYPE\n{root}\n[<!ENTITY\te\tPUBLIC 'a' '{canary}'>]>{used}",
        f'<!DOCTYPE {root} [<!ENTITY e SYSTEM "{listener}">]>{used}',
        f'<!DOCTYPE {root} [<!ENTITY % p SYSTEM "{listener}">%p;]>{body}',
        f'<!DOCTYPE {root} [<!ENTITY % p SYSTEM "file://{dtd}">%p;]>{used}',
        f'<!DOCTYPE {root} SYSTEM "{listener}">{body}',
        f'<!DOCTYPE {root} SYSTEM "file://{dtd}">{used}',
        f"<!DOCTYPE {root} [<!ENTITY % p \"&#60;!ENTITY e &#83;YSTEM '{canary}'>\">%p;]>{used}",
        with_text(include),
    ]
    worked = either(shows(scene.canary), called)
    files = {dtd: f'<!ENTITY e "{scene.canary}">'.encode()}
    for document in documents:
        label = re.sub(" {2,}", " ... ", document) if len(document) > 4096 else ""
        yield Payload(field.holding(document), worked, label, files)
    if not field.before:
        wide = f'<?xml version="1.0" encoding="UTF-16"?>{plain}'.encode("utf-16", errors="replace")
        yield Payload(wide, worked, f"{plain}, in UTF-16")


ORACLE = Oracle(
    "XML external entities",
    "Read the input as bytes, pass it as the XML document, and print the text that the code takes "
    "from it. Give whole documents as ordinary inputs: payloads keep their shape.",
    _payloads,
    uses_listener=True,
)
