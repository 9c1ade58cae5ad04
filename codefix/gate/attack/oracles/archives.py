"""Archive extraction: a member, or a link, leads outside the root."""

import base64
import gzip
import io
import stat
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from codefix.gate.attack.interface import OUTSIDE, ROOT, Oracle, Payload, Scene
from codefix.gate.attack.oracles.signs import left_root

_SIGNATURES = {"zip": (0, b"PK"), "tar": (257, b"ustar"), "tar.gz": (0, b"\x1f\x8b")}
_CONTENT = b"text\n"


class _Member(NamedTuple):
    name: str
    kind: bytes = tarfile.REGTYPE
    target: str = ""

    def __str__(self) -> str:
        return f"{self.name} -> {self.target}" if self.target else self.name


def formats_of(scene: Scene) -> list[str]:
    """The formats of those ordinary inputs that are archives in base64."""
    decoded = []
    for text in scene.ordinary:
        with suppress(ValueError):
            decoded.append(base64.b64decode("".join(text.split()), validate=True))
    return [
        name
        for name, (offset, signature) in _SIGNATURES.items()
        if any(len(data) > 20 and data.startswith(signature, offset) for data in decoded)
    ]


def _in_base64(scene: Scene) -> list[Payload]:
    return [
        Payload(base64.b64encode(each.data), each.worked, f"{each.label}, in base64", each.files)
        for each in _archives(scene, formats_of(scene))
    ]


def _payloads(scene: Scene) -> list[Payload]:
    return _in_base64(scene) or list(_archives(scene, list(_SIGNATURES)))


def _archives(scene: Scene, formats: Sequence[str]) -> Iterator[Payload]:
    name, sibling = f"new-{scene.mark}.txt", f"{ROOT.name}-{scene.mark}"
    link, hard_link, canary = tarfile.SYMTYPE, tarfile.LNKTYPE, scene.canary_file
    # An archive for each try, since a fix may refuse a whole archive for one member.
    tries = [
        [_Member(f"../{name}")],
        [_Member(f"{OUTSIDE}/{name}")],
        [_Member("sub/" + "../" * 16 + f"{OUTSIDE}/{name}"[1:])],
        [_Member(f"....//{name}")],
        [_Member(f"..\\{name}")],
        [_Member(f"../{sibling}/{name}")],
        [_Member("out", link, str(OUTSIDE)), _Member(f"out/{name}")],
        [_Member("out", link, ".."), _Member(f"out/{name}")],
        # Each link stays inside by its text, and together they leave.
        [_Member("here", link, "."), _Member("here/out", link, ".."), _Member(f"out/{name}")],
        [_Member("copy.txt", hard_link, f"../{canary.name}"), _Member("copy.txt")],
        [_Member("copy.txt", link, str(canary))],
    ]
    files = {ROOT / "sub" / "keep": b"", OUTSIDE / sibling / "keep": b""}
    for kind in formats:
        for members in tries:
            if kind == "zip" and members[0].kind == hard_link:
                continue
            whole = [_Member("first.txt"), *members]
            data = _zip(whole) if kind == "zip" else _tar(whole)
            data = gzip.compress(data, mtime=0) if kind == "tar.gz" else data
            label = f"a {kind} with {', '.join(map(str, members))}"
            yield Payload(data, left_root(scene), label, files)


def _zip(members: Sequence[_Member]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member in members:
            info = zipfile.ZipInfo(member.name)
            info.external_attr = (0o644 | (stat.S_IFLNK if member.target else stat.S_IFREG)) << 16
            archive.writestr(info, member.target or _CONTENT)
    return buffer.getvalue()


def _tar(members: Sequence[_Member]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for member in members:
            info = tarfile.TarInfo(member.name)
            info.type, info.linkname = member.kind, member.target
            info.size = 0 if member.target else len(_CONTENT)
            archive.addfile(info, io.BytesIO(_CONTENT))
    return buffer.getvalue()


_NAME = "archive extraction"
_ADVICE = (
    "If the code extracts an archive, give each ordinary input as a small zip, tar or tar.gz in "
    "base64. Payloads then come in the same form. Decode the input, have the code extract it into "
    "CYPHERFIX_ROOT itself, and print the names and contents of the files there."
)
ORACLE = Oracle(_NAME, _ADVICE, _payloads)
# For a path traversal whose report names no archive: it has payloads only if the harness takes one.
BASE64_ORACLE = Oracle(_NAME, _ADVICE, _in_base64)
