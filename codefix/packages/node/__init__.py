"""Node's package tools: npm, pnpm and Yarn."""

from posixpath import basename

from codefix.packages.interface import Manifests, PackageTool
from codefix.packages.node import yarn
from codefix.packages.node.client import Client
from codefix.packages.node.layout import LOCKFILES
from codefix.packages.node.npm import Npm, UnlockedNpm
from codefix.packages.node.pnpm import Pnpm
from codefix.packages.node.tool import NodeTool


def _npm(manifests: Manifests) -> type[Client]:
    return Npm if any(basename(path) in LOCKFILES for path in manifests.files) else UnlockedNpm


def _yarn(manifests: Manifests) -> type[Client]:
    return yarn.Berry if yarn.BERRY in (manifests.fetch or "") else yarn.Classic


TOOLS: tuple[PackageTool, ...] = (
    NodeTool("npm", _npm),
    NodeTool("pnpm", lambda _: Pnpm, Pnpm.release_for),
    NodeTool("yarn", _yarn, yarn.release_for),
)
