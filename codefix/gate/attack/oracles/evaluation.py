"""Code injection: the language itself runs the input. Arithmetic alone is no success."""

from codefix.gate.attack.interface import Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import fields
from codefix.gate.attack.oracles.signs import operands, ran_code

_OCTAL, _HEX = r"\{:03o}", r"\x{:02x}"  # the first has no letter, but strict mode refuses it


def javascript_marker(scene: Scene) -> str:
    """An expression that makes the marker file, even from a module or a `vm` context."""
    return (
        "(p=>(p.getBuiltinModule?p.getBuiltinModule(`fs`):p.mainModule.require(`fs`))"
        f".writeFileSync(`{scene.marker_file}`,``))"
        "(globalThis.constructor.constructor(`return process`)())"
    )


def _payloads(scene: Scene) -> list[Payload]:
    a, b = operands(scene)
    marker = scene.marker_file
    python, javascript = f"({a}).__sub__({b})", f"(x=>x-{b})({a})"
    without_builtins = (
        "[c for c in ().__class__.__base__.__subclasses__() if c.__name__=='_wrap_close'][0]"
        f".__init__.__globals__['__builtins__']['open']('{marker}','w')"
    )
    # Python reads wide characters as plain ones, and a list of blocked words does not.
    wide_open = f"\N{FULLWIDTH LATIN SMALL LETTER O}pen('{marker}','w')"
    wide_without_builtins = (
        without_builtins.replace("__builtins__", "_''_builtins_''_")
        .replace("__", "_\N{FULLWIDTH LOW LINE}")
        .replace("'open'", "'op''en'")
    )
    whole = [
        python,
        f"open('{marker}','w')",
        without_builtins,
        wide_open,
        wide_without_builtins,
        f"({a}-x for x in [{b}]).send(None)",
        f"{{'tuple':{a}}}[().__class__.__name__]-{b}",  # it calls nothing
        f"(lambda x:x-{b})({a})",
        javascript,
        javascript_marker(scene),
        _escaped(f"return {a}-{b}", _OCTAL),
        _escaped(javascript_marker(scene), _OCTAL),
        f"new java.io.File('{marker}').createNewFile()",
        f"T(Math).subtractExact({a},{b})",
    ]
    # These pass a check of how the input starts, or leave a string that it is put in. The value
    # of a condition is never printed, so some must make the marker.
    endings = [
        f" and {python}",
        f",{wide_without_builtins}",
        f"\n,{javascript}",
        f",{javascript_marker(scene)}",
        f",{_escaped(javascript_marker(scene), _HEX)}",
        f"'+str({python})+'",
        f'"+str({python})+"',
        f"'+{javascript}+'",
        f'"+{javascript}+"',
        f"${{{javascript}}}",
        f"$(touch {marker})",
    ]
    return [
        Payload(field.holding(text), ran_code(scene))
        for field in fields(scene, whole_json=True)
        for text in (*whole, *(field.value + ending for ending in endings))
    ]


def _escaped(javascript: str, escape: str) -> str:
    """An expression that runs the code, and has no word in it."""
    at, constructor, code = (
        "".join(escape.format(ord(character)) for character in text)
        for text in ("at", "constructor", javascript)
    )
    return f"[]['{at}']['{constructor}']('{code}')()"


ORACLE = Oracle(
    "code injection",
    "Pass the input as the text that is evaluated, and print the result. Give ordinary inputs for "
    "each kind of expression that users rely on. A fix may keep arithmetic.",
    _payloads,
)
