"""Cross-site scripting: a browser would run the payload's call. Harmless tags are no success."""

import re
from collections.abc import Sequence
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import quote, unquote

from codefix.gate.attack.interface import Observation, Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import fields
from codefix.source.languages import grammar_for

_ADDRESS_ATTRIBUTES = frozenset({"href", "xlink:href", "src", "action", "formaction", "data"})
_CONTENT_TYPE = re.compile(r"^content-type: *([\w/+.-]+)", re.IGNORECASE | re.MULTILINE)
_SCRIPT_TYPE = re.compile(r"|module|\w+/(java|ecma)script", re.IGNORECASE)


def _payloads(scene: Scene) -> list[Payload]:
    call = f"{scene.mark}(1)"
    image = f"<img src=x onerror={call}>"
    endings = [
        f"<script>{call}</script>",
        image,
        f"<ScRiPt >{call}</sCrIpT ><sVg/OnLoAd={scene.mark}`1`>",
        f"<scr<script>ipt>{call}</scr</script>ipt><scr<script></script>ipt>{call}</script >",
        f"<<b>img src=x oonerror=nerror={call} ononerrorerror={call} onload\n=\n{call}<b>>",
        f"<details open ontoggle={call}>",
        f'<b onpointerenter="{call}">a</b><a href=x onpointerenter\n={call}>a</a>',
        f"<img src=x onerror={call} ",  # the page's next tag closes it
        f'<a href="&#106;ava&#9;script:{call}">a</a>',
        f'<iframe srcdoc="&lt;img src=x &#111;nerror={call}&gt;"></iframe>',
        f"<>\"'<>\"'></title></textarea></script>-->{image}",  # some escape only a first match
        f'" onpointerenter="{call}',
        f"' onpointerenter='{call}",
        f" onpointerenter={call} ",
        f"'-{call}-'",
        f'"-{call}-"',
        f"\\'-{call}//",
        f'\\"-{call}//',
        f"${{{call}}}",
        f" {quote(image)} &lt;img src=x onerror={call}&gt;",  # decoded after it is escaped
        f" [a](javascript:{scene.mark}%281%29)",
    ]
    addresses = [
        f"javascript:{call}",
        f" \x01JaVa\tScRiPt:{call}",
        f"javajavascript:script:{call}",
    ]

    def worked(seen: Observation, _: Sequence[Observation]) -> bool:
        types = _CONTENT_TYPE.findall(seen.stdout)
        if seen.refused or (types and not re.search("html|xml", " ".join(types), re.IGNORECASE)):
            return False
        return any(_calls(script, scene.mark) for script in _scripts(seen.stdout))

    return [
        Payload(field.holding(text), worked)
        for field in fields(scene, whole_json=True)
        for text in (
            *(field.value + ending for ending in endings),
            *addresses,
            *([f"javascript://{field.value}%0a{call}"] if "://" in field.value else []),
            *([f"{field.value}-{call}"] if field.value.isdecimal() else []),
        )
    ]


class _Page(HTMLParser):
    """Collects the code of script elements, event handlers and `javascript:` addresses."""

    def __init__(self) -> None:
        super().__init__()
        self.scripts: list[str] = []
        self._in_script = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # Of two attributes with one name, a browser keeps the first.
        attributes = {name: value or "" for name, value in reversed(attrs)}
        self._in_script = tag == "script" and bool(
            _SCRIPT_TYPE.fullmatch(attributes.get("type", ""))
        )
        for name, value in attributes.items():
            if name.startswith("on"):
                self.scripts.append(value)
            elif name == "srcdoc":
                self.scripts += _scripts(value)
            elif name in _ADDRESS_ATTRIBUTES and tag != "img":
                scheme, _, code = re.sub(r"^[\0- ]+|[\t\r\n]", "", value).partition(":")
                if scheme.lower() == "javascript":
                    self.scripts.append(unquote(code))

    def handle_endtag(self, tag: str) -> None:
        self._in_script = False

    def handle_data(self, data: str) -> None:
        if self._in_script:
            self.scripts.append(data)


def _scripts(html: str) -> list[str]:
    page = _Page()
    with suppress(AssertionError):  # how the parser refuses a malformed declaration
        page.feed(f"{html}</p>")  # a fragment is followed by the rest of a page
    return page.scripts


def _calls(script: str, function: str) -> bool:
    """Whether the script parses, and calls the function outside any string or comment."""
    if function not in script:
        return False
    import tree_sitter

    source = script.encode(errors="replace")
    root = tree_sitter.Parser(grammar_for("script.js")).parse(source).root_node
    nodes = (
        root.descendant_for_byte_range(*found.span())
        for found in re.finditer(rf"{function}(?=[(`])".encode(), source)
    )
    return not root.has_error and any(node and node.type == "identifier" for node in nodes)


ORACLE = Oracle(
    "cross-site scripting",
    "Pass the input as the value that reaches the page, and print the HTML as a browser would get "
    "it: not in JSON, not as a repr, and without the input beside it. For a response, print its "
    "`Content-Type:` line first. If the code refuses the input, exit non-zero. If users may send "
    "markup or links, give ordinary inputs that have them.",
    _payloads,
)
