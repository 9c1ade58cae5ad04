"""Checks that a jar runs on the Java release that a project is built for. Gradle shares this."""

import re
from collections import Counter
from collections.abc import Callable

from codefix.packages.interface import PackageError, Workdir

_CLASS_HEADERS = r"""
cd "$(mktemp -d)" && jar -J-XX:TieredStopAtLevel=1 xf "$0" && rm -rf META-INF module-info.class &&
find . -type f -name '*.class' -exec head -qc8 {} + | od -An -v -w8 -tu1
"""
_FORMAT = re.compile(r"^ *202 +254 +186 +190 .* (\d+)$", re.MULTILINE)
_FORMAT_OF_JAVA_0 = 44


def java_release(text: str) -> int | None:
    """Both 1.8 and 8 are release 8."""
    match = re.fullmatch(r"(?:1\.)?(\d{1,3})", text)
    return int(match[1]) if match else None


def check_java(
    workdir: Workdir, label: str, release: int, new_jar: str, old_jar: Callable[[], str]
) -> None:
    """A project whose old jar needed as much already runs on a later Java than it says."""
    needed = _needed_by(workdir, new_jar)
    if needed > release and needed > _needed_by(workdir, old_jar()):
        raise PackageError(
            f"{label} needs Java {needed}, and the project is built for Java {release}",
            is_final=True,
        )


def _needed_by(workdir: Workdir, jar: str) -> int:
    """Most classes decide, as a library may hold a few that it loads only on a later Java."""
    formats = Counter(_FORMAT.findall(workdir.run("sh", "-c", _CLASS_HEADERS, jar)))
    return next((int(one) - _FORMAT_OF_JAVA_0 for one, _ in formats.most_common(1)), 0)
