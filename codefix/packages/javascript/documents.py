"""Changes one value in a JSON or YAML file, while every other byte stays."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from codefix.packages.interface import PackageError

_BOM = "\ufeff"
_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
_BETWEEN = re.compile(r"[\s,:]*")
_PLAIN_YAML = re.compile(r"[\^~]?\d+\.\d+\.\d[\w.-]*|[a-z][\w.@>-]*[\w]")


def put(path: str, text: str, keys: Sequence[str], value: str) -> str:
    """Sets a string, and makes the mappings on the way to it."""
    if path.endswith(".json"):
        return _put_in_json(text := text or "{}", text.index("{"), keys, value)
    return _put_in_yaml(path, text, keys, value)


def dumped_like(original: str, document: object) -> str:
    text = json.dumps(document, indent=_indent(original), ensure_ascii=False)
    return styled_like(original, text)


def styled_like(original: str, text: str) -> str:
    """With the original's byte order mark, line endings and end."""
    body = text.lstrip(_BOM).rstrip().replace("\r\n", "\n").replace("\n", _newline(original))
    return _BOM * original.startswith(_BOM) + body + original[len(original.rstrip()) :]


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent(text: str) -> str | None:
    return found[0] if (found := _INDENT.search(text)) else None


def _put_in_json(text: str, opening: int, keys: Sequence[str], value: str, depth: int = 1) -> str:
    key, *inner = keys
    members = list(_members(text, opening))
    for name, start, end in reversed(members):
        if name != key:
            continue
        if text[start] == "{":  # in npm's overrides, "." stands for the package itself
            return _put_in_json(text, start, inner or ["."], value, depth + 1)
        new = {".": json.loads(text[start:end])} | _nested(inner, value) if inner else value
        return text[:start] + _rendered(text, new, depth) + text[end:]
    if not members:
        closing = text.index("}", opening) + 1
        return text[:opening] + _rendered(text, _nested(keys, value), depth - 1) + text[closing:]
    end = members[-1][2]
    gap = _newline(text) + indent * depth if (indent := _indent(text)) else " "
    member = f"{json.dumps(key)}: {_rendered(text, _nested(inner, value), depth)}"
    return f"{text[:end]},{gap}{member}{text[end:]}"


def _members(text: str, opening: int) -> Iterator[tuple[str, int, int]]:
    """Each name in an object, with where its value starts and ends."""

    def onward(position: int) -> int:
        return next(_BETWEEN.finditer(text, position)).end()

    read = json.JSONDecoder().raw_decode
    end = opening + 1
    while text[position := onward(end)] != "}":
        name, end = read(text, position)
        _, end = read(text, start := onward(end))
        yield name, start, end


def _nested(keys: Sequence[str], value: str) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _rendered(text: str, value: object, depth: int) -> str:
    indent = _indent(text)
    return json.dumps(value, indent=indent).replace("\n", _newline(text) + (indent or "") * depth)


def _put_in_yaml(path: str, text: str, keys: Sequence[str], value: str) -> str:
    import yaml

    node: Any = yaml.compose(text, yaml.BaseLoader)  # in C, a byte order mark shifts the marks
    newline, column = _newline(text), 0
    for depth, key in enumerate(keys):
        if node is None or (depth and not node.value):  # an empty file, or an empty mapping
            lines = _block(keys[depth:], value, column + 2 * bool(depth), newline)
            if node is None:
                return _appended(text, lines)
            before, after = text[: node.start_mark.index].rstrip(" "), text[node.end_mark.index :]
            rest, _, after = after.partition(newline)
            return before + rest + newline + lines + after
        if not isinstance(node, yaml.MappingNode):
            raise PackageError(f"{path} should have a mapping at `{keys[0]}`; mend it first")
        mapping, node = node, next((v for k, v in node.value if k.value == key), None)
        column = mapping.value[0][0].start_mark.column if mapping.value else 0
        if node is not None:
            continue
        if mapping.flow_style:
            raise PackageError(f"{path} has `{keys[0]}` in braces; write one entry on each line")
        lines = _block(keys[depth:], value, column, newline)
        if not depth:
            return _appended(text, lines)
        start = mapping.value[0][0].start_mark.index - column
        return text[:start] + lines + text[start:]
    start, end = node.start_mark.index, node.end_mark.index
    anchor = "".join(re.findall(r"^&\S+\s+", text[start:end]))
    return text[:start] + anchor + _scalar(value, node.style) + text[end:]


def _block(keys: Sequence[str], value: str, column: int, newline: str) -> str:
    lines = (f"{' ' * (column + 2 * depth)}{_scalar(key)}:" for depth, key in enumerate(keys))
    return f"{newline.join(lines)} {_scalar(value)}{newline}"


def _appended(text: str, lines: str) -> str:
    return text + _newline(text) * bool(text and not text.endswith("\n")) + lines


def _scalar(text: str, quote: str | None = None) -> str:
    if quote == "'" and quote not in text:
        return f"'{text}'"
    return text if not quote and _PLAIN_YAML.fullmatch(text) else json.dumps(text)
