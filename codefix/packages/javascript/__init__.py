"""Node's package tools: npm, pnpm and Yarn."""

from posixpath import basename

from codefix.packages.interface import Manifests, PackageTool
from codefix.packages.javascript import pnpm, yarn
from codefix.packages.javascript.client import Client
from codefix.packages.javascript.layout import LOCKFILES
from codefix.packages.javascript.npm import Npm, UnlockedNpm
from codefix.packages.javascript.tool import NodeTool


def _npm(manifests: Manifests) -> type[Client]:
    return Npm if any(basename(path) in LOCKFILES for path in manifests.files) else UnlockedNpm


def _yarn(manifests: Manifests) -> type[Client]:
    return yarn.Berry if yarn.BERRY in (manifests.fetch or "") else yarn.Classic


TOOLS: tuple[PackageTool, ...] = (
    NodeTool("npm", _npm),
    NodeTool("pnpm", pnpm.client_for, pnpm.Pnpm.release_for),
    NodeTool("yarn", _yarn, yarn.release_for),
)
