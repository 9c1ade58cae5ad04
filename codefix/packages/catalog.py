"""The list of package tools, and which of them a file or a folder belongs to."""

import re
from pathlib import PurePosixPath

from codefix.packages import cargo, go, gradle, javascript, maven, python
from codefix.packages.interface import Manifests, PackageTool
from codefix.packages.python.requirements import is_requirements_file
from codefix.source.folders import Folder
from codefix.source.languages import language_of
from cypherfix_core.records.repositories import Tree

# Within an ecosystem, the first that claims a folder has it.
TOOLS: dict[str, PackageTool] = {
    tool.name: tool
    for module in (python, javascript, go, maven, gradle, cargo)
    for tool in module.TOOLS
}

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|(uv|poetry|yarn)\.lock|package(-lock)?\.json"
    r"|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|go\.(mod|sum|work|work\.sum)|pom\.xml"
    r"|(build|settings)\.gradle(\.kts)?|gradle\.lockfile|[^/]+\.versions\.toml"
    r"|Pipfile(\.lock)?|Cargo\.(toml|lock))$"
)


def is_manifest(path: str) -> bool:
    """Whether a file is a manifest or a lockfile, judged by its name alone."""
    return is_requirements_file(path) or bool(_MANIFEST.search(path))


def manifests_holding(tree: Tree, path: str) -> Manifests | None:
    """Returns the set of manifests that this file belongs to, if any."""
    if path not in tree.paths or (language_of(path) and not is_manifest(path)):
        return None
    above = manifests_above(tree, str(PurePosixPath(path).parent))
    holder = next((one for one in above if path in one.files), None)
    return holder or (manifests_owning(tree, path) if is_manifest(path) else None)


def manifests_owning(tree: Tree, path: str, ecosystem: str = "") -> Manifests | None:
    file = PurePosixPath(path)
    folder = Folder(tree, str(file.parent))
    tools = (tool for tool in TOOLS.values() if ecosystem in ("", tool.ecosystem))
    return next(filter(None, (tool.owning(folder, file.name) for tool in tools)), None)


def manifests_affected_by(tree: Tree, path: str) -> list[Manifests]:
    """The install that a file belongs to, and then all that an upgrade of it may change."""
    if (holder := manifests_holding(tree, path)) is None:
        return []
    return list(dict.fromkeys([holder, manifests_owning(tree, path) or holder]))


def manifests_above(tree: Tree, path: str) -> list[Manifests]:
    """Returns each ecosystem's nearest manifests at or above a folder."""
    found: dict[str, Manifests] = {}
    for folder in Folder(tree, path).upward():
        for tool in TOOLS.values():
            if tool.ecosystem not in found and (manifests := tool.find(folder)):
                found[tool.ecosystem] = manifests
    return list(found.values())
