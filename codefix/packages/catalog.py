"""The list of package tools, and which of them a file or a folder belongs to."""

from pathlib import PurePosixPath

from codefix.folders import Folder
from codefix.packages import cargo, go, maven, node, python
from codefix.packages.interface import Manifests, PackageTool
from cypherfix_core.records.repositories import Tree

# Within an ecosystem, the first that claims a folder has it.
TOOLS: dict[str, PackageTool] = {
    tool.name: tool for module in (python, node, go, maven, cargo) for tool in module.TOOLS
}


def manifests_owning(tree: Tree, path: str, ecosystem: str = "") -> Manifests | None:
    file = PurePosixPath(path)
    folder = Folder(tree, str(file.parent))
    tools = (tool for tool in TOOLS.values() if ecosystem in ("", tool.ecosystem))
    return next(filter(None, (tool.owning(folder, file.name) for tool in tools)), None)


def manifests_above(tree: Tree, path: str) -> list[Manifests]:
    """For each ecosystem, the nearest at or above a folder."""
    found: dict[str, Manifests] = {}
    for place in (PurePosixPath(path), *PurePosixPath(path).parents):
        folder = Folder(tree, str(place))
        for tool in TOOLS.values():
            if tool.ecosystem not in found and (manifests := tool.find(folder)):
                found[tool.ecosystem] = manifests
    return list(found.values())
