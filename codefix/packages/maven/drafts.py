"""A set of POMs with some versions raised, and what a reviewer should know of each edit."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from codefix.packages.interface import PackageError
from codefix.packages.maven.editing import (
    Declaration,
    Files,
    declarations,
    manages,
    source_of,
    with_managed,
    with_property,
    with_version,
)
from codefix.packages.maven.tree import Dependency, DependencyTree, is_released_with
from codefix.source.poms import Poms, Reader


class Draft(Struct, frozen=True):
    files: Files
    published: Reader
    modules: dict[str, str]  # each module's POM, by the module's name
    notes: tuple[str, ...] = ()

    @property
    def poms(self) -> Poms:
        return Poms(self.files.get, self.published)

    def pom_of(self, use: Dependency) -> str:
        if use.module not in self.modules:
            raise PackageError(f"cannot tell which POM is that of {use.module}")
        return self.modules[use.module]

    def declared_for(self, use: Dependency) -> Iterator[Declaration]:
        """What the modules on its route declare or inherit, bar one another."""
        for module in (self.modules[name] for name in use.route if name in self.modules):
            yield from (d for d in declarations(self.poms, module) if d.name not in self.modules)

    def where_set(self, use: Dependency, version: str, *, shared: bool = True) -> "Draft":
        """Changes the number that decides this version. Returns itself if there is none."""

        def chosen(text: str) -> bool:
            return text == use.version or (text.startswith(("[", "(")) and len(use.route) == 2)

        files = with_version(self.files, use.name, chosen, version, shared=shared)
        if files != self.files or not shared:
            return replace(self, files=files)
        # A property comes first: raising the parent that defines it would move much else.
        for one in sorted(self.declared_for(use), key=lambda one: one.element.tag == "parent"):
            is_itself = (one.name, one.version) == (use.name, use.version)
            is_its_bom = one.is_bom and is_released_with(use, one.name, one.version)
            if is_itself or (is_its_bom and manages(self.poms, one, use.name)):
                path, element = source_of(self.poms, one, shared=True)
                if one.path in self.files and path in self.files:
                    return self.with_parent(one, version, use)
                if element.tag != "version":
                    return self._with_property(use, path, element.tag, version)
        return self

    def with_parent(self, parent: Declaration, version: str, use: Dependency) -> "Draft":
        files = with_version(self.files, parent.name, parent.version.__eq__, version, shared=True)
        role = "sets the version of" if parent.is_bom else "brings in"
        rise = f"so it rose from {parent.version} to {version}"
        return self._with(files, f"{parent.name} {role} {use.name}, {rise}.")

    def overriding(self, use: Dependency, version: str, tree: DependencyTree) -> "Draft":
        """Manages it in the highest POM where that holds no other module's copy down."""
        poms, module = Poms(self.files.get), self.pom_of(use)
        inherited_by_others = {
            path
            for one in tree.uses
            if one.name == use.name and one.version != use.version
            for path in poms.lineage(self.modules.get(one.module, module))
        }
        path = [module, *(p for p in poms.lineage(module) if p not in inherited_by_others)][-1]
        managed = with_managed(self.files[path], use.name, version, use.kind, use.classifier)
        note = (
            "No compatible release of what sets the old version was found to have the fix, so "
            f"`dependencyManagement` in {path} now overrides it. "
            "Remove the new entries there when they are no longer needed."
        )
        return self._with({**self.files, path: managed}, note)

    def following(self, use: Dependency, version: str, tree: DependencyTree) -> "Draft":
        """Raises it in whichever way, unless an edit for another artifact has done so."""
        if any((one.name, one.version) == (use.name, version) for one in self.declared_for(use)):
            return self
        raised = self.where_set(use, version)
        return raised if raised.files != self.files else self.overriding(use, version, tree)

    def _with_property(self, use: Dependency, path: str, name: str, version: str) -> "Draft":
        if path not in self.files:
            path = Poms(self.files.get).lineage(self.pom_of(use))[-1]
        files = {**self.files, path: with_property(self.files[path], name, version)}
        note = (
            f"The parent POM takes the version from `{name}`, which {path} now sets to {version}."
        )
        return self._with(files, note)

    def _with(self, files: Files, note: str) -> "Draft":
        return replace(self, files=files, notes=(*self.notes, note))
