"""The files of Go's module cache that a go.sum has checksums of."""

import base64
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from hashlib import sha256

from codefix.packages.downloads import Download

_LINE = re.compile(r"^([\w.~/-]+) ([\w.+-]+)(/go\.mod)? (h1:\S+)", re.MULTILINE | re.ASCII)
_MOST_UNPACKED_BYTES = 500 * 2**20  # Go's own limit


def in_module_cache(sums: bytes) -> Iterator[Download]:
    for module, version, is_go_mod, checksum in _LINE.findall(sums.decode(errors="replace")):
        name = re.sub(r"[A-Z]", lambda upper: f"!{upper[0].lower()}", f"{module}/@v/{version}")
        suffix, algorithm = ("mod", go_mod_checksum) if is_go_mod else ("zip", go_zip_checksum)
        yield Download(f"cache/download/{name}.{suffix}", algorithm, checksum)


def go_mod_checksum(content: bytes) -> str:
    return _h1([("go.mod", sha256(content).hexdigest())])


def go_zip_checksum(content: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = archive.infolist()
            if sum(file.file_size for file in files) > _MOST_UNPACKED_BYTES:
                return ""
            return _h1((one.filename, sha256(archive.read(one)).hexdigest()) for one in files)
    except Exception:  # each method of compression has errors of its own
        return ""


def _h1(digests: Iterable[tuple[str, str]]) -> str:
    listing = "".join(f"{digest}  {name}\n" for name, digest in sorted(digests))
    return f"h1:{base64.b64encode(sha256(listing.encode()).digest()).decode()}"
