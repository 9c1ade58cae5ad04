"""Template injection: a template engine computes a value from the input."""

import re
from collections.abc import Iterator, Sequence

from codefix.gate.attack.interface import Observation, Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import fields
from codefix.gate.attack.oracles.signs import difference, operands

_TAGS = (("{{", "}}"), ("{%print ", "%}"), ("${", "}"), ("#{", "}"), ("<%=", "%>"))


def _payloads(scene: Scene) -> list[Payload]:
    def worked(seen: Observation, _: Sequence[Observation]) -> bool:
        # After the mark, so that a calculator which drops all but the digits does not count.
        # FreeMarker groups digits.
        return scene.mark + difference(scene) in (seen.stdout + seen.stderr).replace(",", "")

    # Twice, since some filters drop only a first match.
    return [
        Payload(field.holding(field.value + f" {scene.mark}{tag}" * 2), worked)
        for field in fields(scene, whole_json=True)
        for tag in _tags(scene)
    ]


def _tags(scene: Scene) -> Iterator[str]:
    a, b = operands(scene)
    ordinary = "\n".join(scene.ordinary)
    python = rf'({a}|attr("\x5f\x5fsub\x5f\x5f"))({b})'
    if not re.search(r"\{[{%]|[$#]\{|<%", ordinary):
        yield from (f"{start}{a}-{b}{end}" for start, end in _TAGS)
        yield f"{{{{{a}|add:-{b}}}}}"  # Django
        yield f"{{%firstof {a}|add:-{b}%}}"
        yield f"{{{{print 0x{a - b:x}}}}}"  # Go
        yield f"#set($x={a} - {b})${{x}}"  # Velocity
        yield f"[[${{{a}-{b}}}]]"  # Thymeleaf
        return
    # Users are meant to write templates, so only a way out of the engine's sandbox counts.
    yield f"{{{{({a}).__sub__({b})}}}}"
    yield f"{{{{{python}}}}}"
    yield f"{{%print {python}%}}"
    yield f'{{{{range["constr"+"uctor"]("return {a}-{b}")()}}}}'  # Nunjucks
    yield f"${{({a}).__sub__({b})}}"
    yield f"${{(lambda x:x-{b})({a})}}"
    for start, end in _TAGS:
        if start in ordinary:
            yield f"{start}(x=>x-{b})({a}){end}"
            yield f"{start}T(Math).subtractExact({a},{b}){end}"


ORACLE = Oracle(
    "template injection",
    "Pass the input as the text that ends up in the template's source, and print what is "
    "rendered. If users are meant to write templates, give an ordinary input with a tag in it: "
    "then a sandboxed engine is a right fix.",
    _payloads,
)
