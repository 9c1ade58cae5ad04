"""Changes what POMs declare, as text."""

import re
from collections.abc import Callable, Iterator, Mapping
from html import escape

from msgspec import Struct

from codefix.source.poms import PROPERTY, Poms, published_path
from cypherfix_core.lockfiles.pom import Element, Nested, parse, with_child, with_text

Files = Mapping[str, bytes]

_MANAGED = "dependencyManagement/dependencies/dependency"


class Declaration(Struct, frozen=True):
    """A dependency, an imported BOM or a parent that has a version, as one module reads it."""

    module: str
    path: str
    element: Element
    name: str
    version: str

    @property
    def is_import(self) -> bool:
        return self.element.text("scope") == "import"

    @property
    def is_bom(self) -> bool:
        """Whether it sets the versions of other artifacts."""
        return self.element.tag == "parent" or self.is_import


class Execution(Struct, frozen=True):
    """One step of a build."""

    group: str
    plugin: str
    version: str
    id: str


def declarations(poms: Poms, module: str) -> Iterator[Declaration]:
    for path in poms.lineage(module):
        elements = poms.sections(path, "dependencies/dependency") + poms.sections(path, _MANAGED)
        for one in elements + poms[path].all("parent"):
            if version := poms.expand(module, one.text("version")):
                yield Declaration(module, path, one, poms.named_by(module, one), version)


def manages(poms: Poms, bom: Declaration, name: str, depth: int = 3) -> bool:
    """Whether a published BOM or parent sets an artifact's version."""
    entries = list(declarations(poms, published_path(bom.name, bom.version)))
    # A large BOM imports dozens of others, and each would have to be read.
    vendor = re.split("[.:]", name)[:2]
    imports = (one for one in entries if one.is_import and one.name.startswith(".".join(vendor)))
    return any(one.name == name for one in entries) or (
        depth > 0 and any(manages(poms, one, name, depth - 1) for one in imports)
    )


def with_version(
    files: Files, name: str, chosen: Callable[[str], bool], version: str, *, shared: bool
) -> Files:
    """Wherever the artifact is declared in a `chosen` version.

    A version that comes from a property changes there, if its other users may have it `shared`.
    """
    poms = Poms(files.get)
    found = (one for module in files for one in declarations(poms, module))
    places = {
        (path, element.start): element
        for one in found
        if one.name == name and chosen(one.version)
        for path, element in [source_of(poms, one, shared)]
    }
    changed = dict(files)
    for path, start in sorted(places, reverse=True):
        changed[path] = with_text(changed[path], places[path, start], version)
    return changed


def source_of(poms: Poms, declared: Declaration, shared: bool) -> tuple[str, Element]:
    """The `version` element, or the property that it stands for."""
    path, element = declared.path, declared.element.all("version")[0]
    seen = set()
    while (
        shared and (named := PROPERTY.fullmatch(element.content.strip())) and named[1] not in seen
    ):
        seen.add(named[1])
        if named[1] == "revision":  # the project's own version
            break
        path, element = next(poms.definitions(declared.module, named[1]), (path, element))
    return path, element


def with_property(content: bytes, name: str, value: str) -> bytes:
    project = parse(content)
    if element := project.first(f"properties/{name}"):
        return with_text(content, element, value)
    if table := project.first("properties"):
        return with_child(content, table, (name, value), None)
    later = (one for one in project.children if one.tag.startswith(("dependenc", "build")))
    return with_child(content, project, ("properties", [(name, value)]), next(later, None))


def with_managed(content: bytes, name: str, version: str, kind: str, classifier: str) -> bytes:
    """With an entry in dependencyManagement, which decides the version however it is reached."""
    group, _, artifact = name.partition(":")
    fields = {"groupId": group, "artifactId": artifact, "version": version}
    fields |= {"type": "" if kind == "jar" else kind, "classifier": classifier}
    entry: Nested = ("dependency", [(tag, text) for tag, text in fields.items() if text])
    project = parse(content)
    if section := project.first("dependencyManagement"):
        return _with_below(content, section, ("dependencies",), entry)
    following = project.first("dependencies") or project.first("build")
    whole: Nested = ("dependencyManagement", [("dependencies", [entry])])
    return with_child(content, project, whole, following)


def with_disabled(content: bytes, execution: Execution) -> bytes:
    """Binds it to no phase, whether the POM declares it, inherits it or has never heard of it."""
    step: Nested = ("execution", [("id", escape(execution.id)), ("phase", "none")])
    declared = (
        one
        for one in Poms({"pom": content}.get).sections("pom", "build/plugins/plugin")
        if one.text("artifactId") == execution.plugin
    )
    if not (plugins := sorted(declared, key=lambda one: -one.start)):
        names = [("groupId", execution.group), ("artifactId", execution.plugin)]
        plugin: Nested = (
            "plugin",
            [*names, ("version", execution.version), ("executions", [step])],
        )
        return _with_below(content, parse(content), ("build", "plugins"), plugin)
    for one in plugins:
        steps = one.all("executions/execution")
        own = next((s for s in steps if (s.text("id") or "default") == execution.id), None)
        if own is None:
            content = _with_below(content, one, ("executions",), step)
        elif phase := own.first("phase"):
            content = with_text(content, phase, "none")
        else:
            content = with_child(content, own, ("phase", "none"), None)
    return content


def _with_below(content: bytes, parent: Element, path: tuple[str, ...], child: Nested) -> bytes:
    """Also adds the elements of `path` that are not there."""
    while path and (found := parent.first(path[0])):
        parent, path = found, path[1:]
    for tag in reversed(path):
        child = (tag, [child])
    return with_child(content, parent, child, None)
