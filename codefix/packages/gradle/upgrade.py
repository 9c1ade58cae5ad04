"""Raises one artifact and its family: where they are declared, and else by a constraint."""

import re
from collections import defaultdict
from collections.abc import Sequence

from codefix.packages.choices import side_effects
from codefix.packages.goal import UpgradeGoal
from codefix.packages.gradle.command import resolve, resolve_again
from codefix.packages.gradle.editing import (
    Texts,
    with_constraints,
    with_locked,
    with_version,
)
from codefix.packages.interface import PackageError, Workdir
from codefix.packages.maven.bytecode import check_java
from codefix.packages.maven.tree import Dependency, lagging, release_of, target_of

_MOST_ROUNDS = 4
_CLASSPATH = re.compile(r"(?:(\w+)(?:Compile|Runtime)|compile|runtime|productionRuntime)Classpath")

Wanted = dict[Dependency, str]


class GradleUpgrade:
    def __init__(self, workdir: Workdir, goal: UpgradeGoal) -> None:
        self._workdir = workdir
        self._goal = goal
        self._before = self._now = resolve(workdir)
        self._at_first = self._texts()
        self._new_jars: dict[Dependency, str] = {}
        self._notes: list[str] = []

    def make(self) -> list[str]:
        try:
            self._raise_all()
        except PackageError:
            self._write(self._at_first)
            raise
        moved = side_effects(self._before.tree.pins(), self._now.tree.pins(), self._goal.name)
        return [*self._notes, *moved]

    def _raise_all(self) -> None:
        if not self._before.tree.vulnerable(self._goal):
            raise PackageError(
                f"the lockfile has an old {self._goal.name} that the build does not resolve to: "
                "run `gradle dependencies --write-locks`, and scan again"
            )
        for _ in range(_MOST_ROUNDS):
            if not (wanted := self._wanted()):
                return self._check_java()
            texts = self._texts()
            for use, version in wanted.items():
                texts = with_version(texts, use, version, release_of(version))
            if texts == self._texts():
                texts = self._constrained(texts, wanted)
            for use, version in wanted.items():
                texts = with_locked(texts, use, version)
            self._write(texts)
            self._now, self._new_jars = resolve_again(self._workdir, self._before.tree)
            if missing := self._now.tree.missing - self._before.tree.missing:
                name, version = min(missing)
                raise PackageError(
                    f"Gradle cannot resolve {name} {version}: it is not published, needs a later "
                    "Java, or conflicts with a strict version"
                )
        use, version = next(iter(wanted.items()))
        raise PackageError(f"the build holds {use.name} at {use.version}, below {version}")

    def _wanted(self) -> Wanted:
        tree = self._now.tree
        wanted = {lag.use: lag.wanted for lag in lagging(self._before.tree, tree)}
        return wanted | {use: target_of(self._goal, use) for use in tree.vulnerable(self._goal)}

    def _constrained(self, texts: Texts, wanted: Wanted) -> Texts:
        by_project = defaultdict(list)
        for use, version in wanted.items():
            by_project[self._now.project_of(use)].append((_declaring(use), f"{use.name}:{version}"))
        changed = dict(texts)
        for project, entries in by_project.items():
            if (path := project.script) not in texts:
                raise PackageError(f"{entries[0][1]} needs a constraint, and there is no {path}")
            # Tests get what the main code gets.
            needed = [
                e
                for e in entries
                if e[0] != "testImplementation" or ("implementation", e[1]) not in entries
            ]
            changed[path] = with_constraints(texts[path], needed, is_managed=project.is_managed)
            self._notes.append(
                f"No declaration sets the old version, so a block at the end of {path} now raises "
                "it. Remove the new entries there when they are no longer needed."
            )
        return changed

    def _check_java(self) -> None:
        trees = self._before.tree, self._now.tree
        check_java(self._workdir, trees, lambda use: self._now.project_of(use).java, self._jars)

    def _jars(self, uses: Sequence[Dependency]) -> dict[Dependency, str]:
        jars = self._new_jars
        if not set(uses).issubset(self._now.tree.uses):  # the old ones, which are seldom asked for
            raised = self._texts()
            self._write(self._at_first)
            _, jars = resolve_again(self._workdir, self._now.tree)
            self._write(raised)
        return {use: jars[use] for use in uses if use in jars}

    def _texts(self) -> Texts:
        files = self._workdir.manifests.files
        return {path: (self._workdir.read(path) or b"").decode("latin-1") for path in files}

    def _write(self, texts: Texts) -> None:
        now = self._texts()
        for path, text in texts.items():
            if text != now[path]:
                self._workdir.write(path, text.encode("latin-1"))


def _declaring(use: Dependency) -> str:
    """The configuration that takes declarations for the one that was resolved."""
    resolved = use.module.rpartition(" ")[2]
    if not (match := _CLASSPATH.fullmatch(resolved)):
        return resolved
    return f"{match[1]}Implementation" if match[1] not in (None, "production") else "implementation"
