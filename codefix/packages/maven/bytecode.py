"""Checks that new jars run on the Java release that a project is built for. Gradle shares this."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files

from codefix.packages.interface import PackageError, Workdir
from codefix.packages.maven.tree import Dependency, DependencyTree

# Part of the line that fetches a tool. It leaves the command `java-needed`.
KEEP_JAVA_NEEDED = f"""
cat > "$STORE/JavaNeeded.java" <<'END'
{files(__package__).joinpath("JavaNeeded.java").read_text("utf-8")}
END
javac -J-XX:TieredStopAtLevel=1 "$STORE/JavaNeeded.java"
printf '#!/bin/sh\\nexec java -cp "%s" JavaNeeded "$@"' "$STORE" > "$STORE/bin/java-needed"
chmod +x "$STORE/bin/java-needed"
"""
_NEEDED = re.compile(r"^needs Java (\d+)$", re.MULTILINE)

# Gives the path in the sandbox of each copy that is a jar.
Jars = Callable[[Sequence[Dependency]], Mapping[Dependency, str]]


def java_release(text: str) -> int | None:
    """Both 1.8 and 8 are release 8."""
    match = re.fullmatch(r"(?:1\.)?(\d{1,3})", text)
    return int(match[1]) if match else None


def check_java(
    workdir: Workdir,
    trees: tuple[DependencyTree, DependencyTree],
    release_for: Callable[[Dependency], int | None],
    jars: Jars,
) -> None:
    """Looks at each jar that rose or came between the two `trees`.

    A project whose old jar needed as much already runs on a later Java than it says. For a jar that
    is new, the old jars of all that rose count.
    """

    def needs(uses: Iterable[Dependency]) -> dict[Dependency, int]:
        if not (paths := jars(list(uses))):
            return {}
        distinct = list(dict.fromkeys(paths.values()))
        printed = _NEEDED.findall(workdir.run("java-needed", *distinct))
        found = dict(zip(distinct, map(int, printed), strict=True))
        return {use: found[path] for use, path in paths.items()}

    was, now = (tree.copies() for tree in trees)
    moved = {new: was.get(key) for key, new in now.items()}
    moved = {new: old for new, old in moved.items() if not old or old.version != new.version}
    releases = {use: release for use in moved if (release := release_for(use))}
    too_new = {use: needed for use, needed in needs(releases).items() if needed > releases[use]}
    at_first = needs(filter(None, moved.values())) if too_new else {}
    for use, needed in too_new.items():
        in_module = (java for old, java in at_first.items() if old.module == use.module)
        if needed > (at_first.get(old, 0) if (old := moved[use]) else max(in_module, default=0)):
            raise PackageError(
                f"the upgrade brings in {use.name} {use.version}, which needs Java {needed}, "
                f"and the project is built for Java {releases[use]}",
                is_final=True,
            )
