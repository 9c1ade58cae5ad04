"""Where npm and Yarn look for the archives that a lockfile names, before they download them."""

import hashlib
import re
from base64 import b64decode
from collections.abc import Iterator
from posixpath import basename

from codefix.packages.downloads import Download
from cypherfix_core.lockfiles.javascript.yarn import YarnLock

_INTEGRITY = re.compile(r"sha512-[A-Za-z0-9+/]{86}==|sha1-[A-Za-z0-9+/]{27}=")
_RESOLVED = re.compile(r'^  resolved "?([^"#?\n]+)[^"#\n]*(?:#([0-9a-f]{40}))?', re.MULTILINE)
_SCOPE = re.compile(r"/(@[^/]+)(?:/|%2f)[^/]+/(?:-|_attachments)/(?:@[^/]+/)?[^/]+$")
_BERRY = re.compile(
    r'^  resolution: "(?:@([\w.-]+)/)?([\w.-]+)@npm:([\w.+-]+)"\n(?: .*\n)*?'
    r"  checksum: (?:(\w+)/)?([0-9a-f]{128})$",
    re.MULTILINE,
)
_CACHE_KEY = re.compile(r"^  cacheKey: (\w+)", re.MULTILINE)


def in_npm_cache(lockfile: str) -> Iterator[Download]:
    for algorithm, checksum in map(_decoded, set(_INTEGRITY.findall(lockfile))):
        path = f"_cacache/content-v2/{algorithm}/{checksum[:2]}/{checksum[2:4]}/{checksum[4:]}"
        yield Download(path, algorithm, checksum)


def in_offline_mirror(lockfile: YarnLock) -> list[Download]:
    """Yarn 1's. Empty if two addresses would share a file there, which it takes for both."""
    addresses: dict[str, str] = {}
    found = []
    for entry in lockfile.entries:
        if not (resolved := _RESOLVED.search(entry.body)):
            continue
        address, sha1 = resolved.groups()
        name = "-".join([*_SCOPE.findall(address), basename(address)])
        if addresses.setdefault(name, address) != address:
            return []
        checksums = [*map(_decoded, _INTEGRITY.findall(entry.body)), ("sha1", sha1)]
        found += [Download(name, *one) for one in checksums if one[1]][:1]
    return found


def in_berry_cache(lockfile: str) -> Iterator[Download]:
    usual_key = "".join(_CACHE_KEY.findall(lockfile)[:1])
    for scope, name, version, key, checksum in _BERRY.findall(lockfile.replace("\r\n", "\n")):
        locator = _sha512(f"{_sha512(scope + name)}npm:{version}")
        slug = f"@{scope}-{name}" if scope else name
        path = f"cache/{slug}-npm-{version}-{locator[:10]}-{key or usual_key}.zip"
        yield Download(path, "sha512", checksum)


def _decoded(integrity: str) -> tuple[str, str]:
    algorithm, _, checksum = integrity.partition("-")
    return algorithm, b64decode(checksum).hex()


def _sha512(text: str) -> str:
    return hashlib.sha512(text.encode()).hexdigest()
