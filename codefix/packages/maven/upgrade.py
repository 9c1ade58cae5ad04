"""Raises one artifact: where it is declared, else through its parent, else by managing it."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, partial

from codefix.packages.choices import clearing, releases_from, side_effects
from codefix.packages.goal import Goal
from codefix.packages.interface import PackageError, Site
from codefix.packages.maven.editing import (
    Declaration,
    Files,
    declarations,
    with_managed,
    with_version,
)
from codefix.packages.maven.poms import Poms
from codefix.packages.maven.resolver import Resolution, UnresolvedError, Use, poms_at, releases_of
from cypherfix_core.versions import parse_versions

_ECOSYSTEM = "Maven"

Edit = Callable[..., Files]  # given a version, and whether a property may be `shared`


class Upgrade:
    def __init__(self, site: Site, goal: Goal, resolve: Callable[[Files], Resolution]) -> None:
        self._site = site
        self._goal = goal
        self._resolve = resolve
        self._files: Files = poms_at(site)
        self._releases: Callable[[str], list[str]] = cache(partial(releases_of, site, self._files))
        self._before = resolve(self._files)
        poms = Poms(self._files.get)
        self._modules = {poms.name(path): path for path in self._files}
        self._notes: list[tuple[str, str]] = []  # each with the name of what it is about

    def make(self) -> list[str]:
        for step in (self._where_declared, self._through_parent, self._by_managing):
            for use in self._vulnerable(self._files):
                if use in self._vulnerable(self._files):
                    step(use)
        for path, content in self._files.items():
            self._site.write(path, content)
        before, after = (
            [(use.name, use.version) for use in one.uses]
            for one in (self._before, self._resolve(self._files))
        )
        moved = side_effects(before, after, self._goal.name, *(name for name, _ in self._notes))
        return [*(note for _, note in self._notes), *moved]

    def _where_declared(self, use: Use) -> None:
        def chosen(version: str) -> bool:
            is_range = version.startswith(("[", "(")) and len(use.route) == 2
            return version == use.version or is_range

        edit = partial(with_version, self._files, use.name, chosen)
        if edit(self._goal.target(use.version), shared=True) != self._files:
            self._files = self._at_lowest(use, edit)

    def _through_parent(self, use: Use) -> None:
        for parent in self._parents(use):
            edit = partial(with_version, self._files, parent.name, parent.version.__eq__)
            releases = self._later_releases(parent, use)
            helps = partial(self._helps, use, edit)
            # Each try is a run of Maven, so this trusts that a fix stays in later releases.
            if releases and helps(releases[-1]):
                lowest = releases[bisect_left(releases, True, hi=len(releases) - 1, key=helps)]
                self._files = edit(lowest, shared=True)
                role = "sets the version of" if parent.is_bill else "brings in"
                rise = f"so it rose from {parent.version} to {lowest}"
                self._notes.append((parent.name, f"{parent.name} {role} {use.name}, {rise}."))
                return

    def _by_managing(self, use: Use) -> None:
        path = self._place_to_manage(use)

        def edit(version: str, shared: bool) -> Files:
            managed = with_managed(self._files[path], use.name, version, use.kind, use.classifier)
            return {**self._files, path: managed}

        self._files = self._at_lowest(use, edit)
        source = use.route[-2] if len(use.route) > 2 else "a BOM or a parent POM"
        note = (
            f"The old {use.name} came from {source}, and no compatible release of that was found "
            f"to have the fix, so `dependencyManagement` in {path} now overrides the version. "
            "Remove that entry when it is no longer needed."
        )
        self._notes.append((use.name, note))

    def _at_lowest(self, use: Use, edit: Edit) -> Files:
        def versions() -> Iterator[str]:
            yield self._goal.target(use.version)
            yield clearing(self._goal, use.version, self._releases(use.name))[0]

        for version in versions():
            # The other users of a property may have no release of that number.
            for files in (edit(version, shared=True), edit(version, shared=False)):
                if self._is_sound(files):
                    return files
        self._resolve(files)
        raise PackageError(f"Maven cannot fetch {use.name} {version}, or something that it needs")

    def _parents(self, use: Use) -> list[Declaration]:
        """The dependency that leads to it, and then the BOMs and the parent POM from outside."""
        first = next(name for name in use.route if name not in self._modules or name == use.name)
        own = (self._modules[name] for name in use.route if name in self._modules)
        found = {
            (one.name, one.version): one
            for module in own
            for one in declarations(self._files, module)
            if one.name not in (*self._modules, use.name) and (one.is_bill or one.name == first)
        }
        return sorted(found.values(), key=lambda one: (one.version != use.version, one.is_bill))

    def _later_releases(self, parent: Declaration, use: Use) -> list[str]:
        """On its major line. A BOM moves much else, so another project's stays on its minor one."""
        depth = 2 if parent.is_bill and parent.version != use.version else 1
        later = releases_from(parent.version, self._releases(parent.name), _ECOSYSTEM)
        return [
            one.text
            for now in parse_versions([parent.version], _ECOSYSTEM)
            for one in parse_versions(later, _ECOSYSTEM)
            if one > now and one.line[:depth] == now.line[:depth]
        ]

    def _place_to_manage(self, use: Use) -> str:
        """The highest POM that would hold no other module's newer copy down."""
        if (module := self._modules.get(use.route[0])) is None:
            raise PackageError(f"cannot tell which POM is that of {use.route[0]}")
        poms = Poms(self._files.get)
        inherited_by_clear = {
            path
            for one in self._resolve(self._files).uses
            if one.name == use.name and not self._goal.is_vulnerable(one.version)
            for path in poms.lineage(self._modules.get(one.route[0], module))
        }
        return [module, *(one for one in poms.lineage(module) if one not in inherited_by_clear)][-1]

    def _helps(self, use: Use, edit: Edit, version: str) -> bool:
        files = edit(version, shared=True)
        return self._is_sound(files) and all(
            one.route[0] != use.route[0] for one in self._vulnerable(files)
        )

    def _is_sound(self, files: Files) -> bool:
        try:
            return self._resolve(files).missing <= self._before.missing
        except UnresolvedError:
            return False

    def _vulnerable(self, files: Files) -> list[Use]:
        uses = (use for use in self._resolve(files).uses if use.name == self._goal.name)
        return [use for use in uses if self._goal.is_vulnerable(use.version)]
