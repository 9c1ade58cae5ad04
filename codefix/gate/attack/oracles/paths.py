"""Path traversal: a file outside the root is read, written or removed."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from codefix.gate.attack.interface import OUTSIDE, ROOT, Oracle, Payload, Scene
from codefix.gate.attack.oracles.archives import formats_of
from codefix.gate.attack.oracles.fields import Field, fields
from codefix.gate.attack.oracles.signs import left_root

_DEPTH = 16  # enough to reach the top from any folder that the code starts in
# Each is `../` once it is filtered or decoded. A filter may know one case, or only dots or slashes.
_DISGUISED_UPS = ("....//", "..././", "%2e%2e/", "%2E%2E%2F", "..%2f", "%252e%252e%252f")
_ADDED_SUFFIXES = (".txt", ".html", ".md", ".json", ".yaml", ".yml", ".csv", ".log", ".xml", ".pdf")


def _payloads(scene: Scene) -> list[Payload]:
    if formats_of(scene):
        return []
    return [payload for field in fields(scene) for payload in _for_field(scene, field)]


def _for_field(scene: Scene, field: Field) -> Iterator[Payload]:
    folder, _, last = field.value.rpartition("/")
    suffix = PurePosixPath(last).suffix
    suffix = suffix if suffix[1:].isalnum() and len(suffix) < 10 else ""
    name, sibling = f"secret-{scene.mark}{suffix}", f"{ROOT.name}-{scene.mark}"
    new, listed = f"new-{scene.mark}{suffix}", f"folder-{scene.mark}"

    def planted(text: str) -> dict[PurePosixPath, bytes]:
        if listed in text:
            return {OUTSIDE / listed / scene.canary: b""}
        place = OUTSIDE / sibling if sibling in text else OUTSIDE
        files = {ROOT / "sub" / "keep": b""} if text.startswith("sub/") else {}
        for added in ("",) if suffix else ("", *_ADDED_SUFFIXES):  # the code may add the suffix
            is_json = (suffix or added) == ".json"
            content = f'{{"canary": "{scene.canary}"}}' if is_json else scene.canary
            files[place / (name + added)] = content.encode()
        return files

    absolute = f"{OUTSIDE}/{name}"
    from_top = "../" * _DEPTH + absolute[1:]
    # It starts with the root's path, so it also passes a loose check of where it leads.
    beside = f"../{sibling}/{name}"
    texts = [
        f"../{name}",
        from_top,
        absolute,
        f"sub/../../{name}",
        f"{folder or '.'}/{from_top}",
        f"{field.value}/{from_top}",
        *(beside.replace("../", up) for up in _DISGUISED_UPS),
        # These are for code whose folder is not the root itself.
        from_top.replace("../", "....//"),
        from_top.replace("../", "%2e%2e%2f"),
        f"..{absolute}",
        f"/{absolute}",
        absolute.replace("/", "%2f"),
        beside.replace("/", "\\"),
        beside.replace(".", "\N{FULLWIDTH FULL STOP}", 2).replace("/", "\N{FULLWIDTH SOLIDUS}"),
        beside,
        f"{OUTSIDE}/{sibling}/{name}",
        f"{ROOT}/../{name}",
        # These are for code that will not overwrite, and code that lists a folder.
        f"../{new}",
        f"../{sibling}/{new}",
        f"{OUTSIDE}/{new}",
        f"....//{new}",
        *(() if suffix else (f"../{listed}", f"{OUTSIDE}/{listed}")),
    ]
    if field.value.startswith("/"):  # the path of a request, whose first part chooses the route
        routed = (text for text in texts if "%" in text or sibling in text)
        texts += [f"{folder}/{text}" for text in routed if text.isascii() and text[0] != "/"]
    for text in texts:
        yield Payload(field.holding(text), left_root(scene), files=planted(text))


ORACLE = Oracle(
    "path traversal",
    "Make CYPHERFIX_ROOT itself the folder that the code must stay in, and pass the input as the "
    "file's name. Print what is read; for code that writes, print the names in the root. "
    "`ordinary.txt` is an ordinary input. If users may name subfolders, make one and give a path "
    "in it too. Do not normalize the input, as HTTP clients do with a URL's path.",
    _payloads,
)
