"""Raises one artifact and its family: where the version is set, else by a parent or an override."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial

from codefix.packages.choices import clearing, releases_from, side_effects
from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError, Workdir
from codefix.packages.maven.bytecode import check_java, java_release
from codefix.packages.maven.drafts import Draft
from codefix.packages.maven.editing import Declaration, manages
from codefix.packages.maven.resolver import (
    UnresolvedError,
    jars_of,
    poms_at,
    read_published,
    releases_of,
    resolve,
    survey,
)
from codefix.packages.maven.tree import (
    ECOSYSTEM,
    Dependency,
    DependencyTree,
    Lag,
    lagging,
    line_of,
    release_of,
    target_of,
)
from codefix.source.poms import Poms

_MOST_ROUNDS = 4
_MOST_SURVEYED = 12


class MavenUpgrade:
    """Each set of POMs that is tried costs a run of Maven, so the likeliest comes first."""

    def __init__(self, workdir: Workdir, goal: UpgradeGoal) -> None:
        self._workdir = workdir
        self._goal = goal
        self._resolve = partial(resolve, workdir)
        files = poms_at(workdir)
        self._releases = cache(partial(releases_of, workdir, files))
        self._java_of = cache(self._java_release)
        self._before = self._resolve(files)
        modules = {Poms(files.get).name(path): path for path in files}
        self._draft = Draft(files, cache(partial(read_published, workdir, files)), modules)

    @property
    def _tree(self) -> DependencyTree:
        return self._resolve(self._draft.files)

    def make(self) -> list[str]:
        for step in (self._where_set, self._through_parent, self._by_overriding):
            for use in self._tree.vulnerable(self._goal):
                if use in self._tree.vulnerable(self._goal):
                    step(use)
        for path, content in self._draft.files.items():
            self._workdir.write(path, content)
        moved = side_effects(self._before.pins(), self._tree.pins(), self._goal.name)
        return [*self._draft.notes, *moved]

    def _where_set(self, use: Dependency) -> None:
        for version in self._versions(use):
            alone = together = self._draft.where_set(use, version)
            for member in self._tree.family(use):
                together = together.where_set(member, release_of(version))
            if together.files == self._draft.files:
                return
            # The other users of a property may have no release of that number.
            apart = self._draft.where_set(use, version, shared=False)
            if apart.files == self._draft.files:
                apart = self._draft.overriding(use, version, self._tree)
            drafts = (together, alone, apart) if version == release_of(version) else (apart,)
            if any(self._adopt(draft, use, version) for draft in drafts):
                return
        raise self._unfetchable(use, version)

    def _through_parent(self, use: Dependency) -> None:
        for parent in self._parents(use):
            if not (releases := self._later_releases(parent)):
                continue
            found = survey(self._workdir, self._draft.files, parent, releases, use.name)
            clear = (one for one, led_to in found if not any(map(self._goal.is_vulnerable, led_to)))
            if release := next(clear, None):
                brought = self._tree.copies().get((use.module, parent.name))
                with suppress(PackageError):  # an override may still suit
                    if self._adopt(self._draft.with_parent(parent, release, use), brought, release):
                        return

    def _by_overriding(self, use: Dependency) -> None:
        for version in self._versions(use):
            alone = together = self._draft.overriding(use, version, self._tree)
            for member in self._tree.family(use):
                if use.name not in member.route:  # what it brings in follows by itself
                    together = together.following(member, release_of(version), self._tree)
            if any(self._adopt(draft, use, version) for draft in (together, alone)):
                return
        raise self._unfetchable(use, version)

    def _versions(self, use: Dependency) -> Iterator[str]:
        yield (target := target_of(self._goal, use))
        if target not in (releases := self._releases(use.name)):
            yield clearing(self._goal, use.version, releases)[0]

    def _adopt(self, draft: Draft, raised: Dependency | None, version: str) -> bool:
        """False if Maven refuses the draft. Raises `PackageError` if it cannot be consistent."""
        if draft.files == self._draft.files:
            return False
        is_checked = raised and raised.is_jar and self._java_of(raised.module)
        if not self._is_sound(draft, f"{raised.name}:{version}" if raised and is_checked else ""):
            return False
        draft = self._caught_up(draft)
        check_java(
            self._workdir,
            (self._tree, self._resolve(draft.files)),
            lambda use: self._java_of(use.module),
            partial(jars_of, self._workdir, draft.files),
        )
        self._draft = draft
        return True

    def _java_release(self, module: str) -> int | None:
        path = self._draft.modules.get(module)
        return java_release(self._draft.poms.java_target(path)) if path else None

    def _caught_up(self, draft: Draft) -> Draft:
        """Raises what the new versions need. A member without that patch release may stay."""
        staying: set[Lag] = set()
        for _ in range(_MOST_ROUNDS):
            tree, raised = self._resolve(draft.files), draft
            if not (lags := [one for one in lagging(self._before, tree) if one not in staying]):
                return draft
            for lag in lags:
                raised = raised.following(lag.use, lag.wanted, tree)
            if self._is_sound(raised):
                draft = raised
                continue
            try:
                missing = self._resolve(raised.files).missing
            except UnresolvedError as error:
                raise PackageError(f"{lags[0].conflict()}: {error}", error.output) from None
            absent = [one for one in lags if (one.use.name, one.wanted) in missing]
            if not absent or not all(one.is_slight for one in absent):
                raise min(absent or lags, key=lambda one: one.is_slight).conflict()
            staying.update(absent)
        raise lags[0].conflict()

    def _parents(self, use: Dependency) -> list[Declaration]:
        """The BOM that sets its version, or else the dependency that leads to it."""
        draft = self._draft
        own = {(d.name, d.version): d for d in draft.declared_for(use) if d.path in draft.files}
        boms = [one for one in own.values() if one.is_bom and manages(draft.poms, one, use.name)]
        first = next((name for name in use.route[:-1] if name not in draft.modules), None)
        return boms or [one for one in own.values() if one.name == first]

    def _later_releases(self, parent: Declaration) -> list[str]:
        """Those of the same major version, or for a BOM the same minor. Of many, a spread."""
        depth = 2 if parent.is_bom else 1
        later = [
            one
            for one in releases_from(parent.version, self._releases(parent.name), ECOSYSTEM)
            if one != parent.version and line_of(one)[:depth] == line_of(parent.version)[:depth]
        ]
        return later[:: -(len(later) // _MOST_SURVEYED + 1)][::-1]

    def _is_sound(self, draft: Draft, jar: str = "") -> bool:
        try:
            return self._resolve(draft.files, jar).missing <= self._before.missing
        except UnresolvedError:
            return False

    def _unfetchable(self, use: Dependency, version: str) -> PackageError:
        return PackageError(f"Maven cannot fetch {use.name} {version}, or something that it needs")
