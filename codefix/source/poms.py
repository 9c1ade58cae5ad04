"""How the POMs of one repository belong together."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from posixpath import dirname, join, normpath

from cypherfix_core.lockfiles.pom import Element, parse

PROPERTY = re.compile(r"\$\{([^${}]+)\}")
_MOST_INDIRECTIONS = 8
_LONGEST_VALUE = 1000

Reader = Callable[[str], bytes | None]


def published_path(name: str, version: str, extension: str = "pom") -> str:
    """A file's place in Maven's local repository. Unlike a project's paths, it starts with /."""
    group, _, artifact = name.partition(":")
    return f"/{group.replace('.', '/')}/{artifact}/{version}/{artifact}-{version}.{extension}"


class Poms:
    """A repository's POMs, and those from registries if it is given them, each by its path."""

    def __init__(self, own: Reader, published: Reader = lambda path: None) -> None:
        self._read: Reader = lambda path: (published if path.startswith("/") else own)(path)

    def __getitem__(self, path: str) -> Element:
        return parse(self._read(path) or b"")

    def sections(self, path: str, name: str) -> list[Element]:
        """The project's own, and then those of its profiles."""
        return self[path].all(name) + self[path].all(f"profiles/profile/{name}")

    def modules(self, path: str) -> list[str]:
        named = (one.content for one in self.sections(path, "modules/module"))
        return [found for name in named if (found := self._at(path, name))]

    def lineage(self, path: str) -> list[str]:
        """Itself, and then the parents that can be read."""
        found = [path]
        while (parent := self._parent(found[-1])) and parent not in found:
            found.append(parent)
        return found

    def reactor(self, path: str) -> list[str]:
        found = [path]
        for one in found:
            found += [module for module in self.modules(one) if module not in found]
        return found

    def outermost(self, path: str) -> str:
        """The pom.xml that builds this one with the most others, which it may depend on."""
        above = [str(folder / "pom.xml") for folder in PurePosixPath(path).parents]
        candidates = [*reversed(above), *reversed(self.lineage(path))]
        builders = (one for one in candidates if PurePosixPath(one).name == "pom.xml")
        return next((one for one in builders if path in self.reactor(one)), path)

    def name(self, path: str) -> str:
        group = self[path].text("groupId") or self[path].text("parent/groupId")
        return self.expand(path, f"{group}:{self[path].text('artifactId')}")

    def named_by(self, module: str, reference: Element) -> str:
        return self.expand(module, f"{reference.text('groupId')}:{reference.text('artifactId')}")

    def definitions(self, module: str, name: str) -> Iterator[tuple[str, Element]]:
        """Yields a property's definitions, starting with the one that takes effect."""
        for path in self.lineage(module):
            tables = self.sections(path, "properties")
            yield from (
                (path, one) for table in tables for one in table.children if one.tag == name
            )

    def expand(self, module: str, text: str) -> str:
        """Leaves the properties that the repository does not define."""

        def value(match: re.Match[str]) -> str:
            if match[1] in ("project.groupId", "project.version"):
                tag = match[1].removeprefix("project.")
                return self[module].text(tag) or self[module].text(f"parent/{tag}")
            defined = (one.content.strip() for _, one in self.definitions(module, match[1]))
            return next(defined, match[0])[:_LONGEST_VALUE]

        for _ in range(_MOST_INDIRECTIONS):
            text = PROPERTY.sub(value, text[:_LONGEST_VALUE])
        return text.strip()

    def java_target(self, module: str) -> str:
        """The Java release that the compiler is told to build for, if any."""
        for setting in ("release", "target"):
            configured = (
                plugin.text(f"configuration/{setting}")
                for path in self.lineage(module)
                for section in ("build/plugins/plugin", "build/pluginManagement/plugins/plugin")
                for plugin in self[path].all(section)
                if plugin.text("artifactId") == "maven-compiler-plugin"
            )
            text = next(filter(None, configured), f"${{maven.compiler.{setting}}}")
            if (value := self.expand(module, text))[:1].isdigit():
                return value
        return ""

    def _parent(self, path: str) -> str | None:
        if (parent := self[path].first("parent")) is None:
            return None
        place = parent.text("relativePath") if parent.first("relativePath") else ".."
        found = self._at(path, place) if place else None
        is_it = found and self[found].text("artifactId") == parent.text("artifactId")
        if is_it:
            return found
        name = f"{parent.text('groupId')}:{parent.text('artifactId')}"
        published = published_path(name, parent.text("version"))
        return published if self._read(published) else None

    def _at(self, origin: str, relative: str) -> str | None:
        place = normpath(join(dirname(origin), relative.strip().replace("\\", "/")))
        path = place if place.endswith(".xml") else normpath(join(place, "pom.xml"))
        return path if not path.startswith(("/", "../")) and self._read(path) else None
