"""Installs node_modules from the manifests alone, and mounts them in a checkout."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from codefix.packages.interface import Installed, Manifests
from codefix.packages.node.client import Client
from codefix.packages.node.documents import decode
from codefix.packages.node.manifest import MANIFEST
from sandbox.interface import CHECKOUT, SCRATCH, Mount

_MARK = "cypherfixSource"
# What tools write to in node_modules. Each leads to a folder that every sandbox has of its own.
_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest", ".astro", ".nitro")


def install_modules(client: Client) -> None:
    folders = _packages(client.site.manifests)
    for folder in folders:
        path = str(folder / MANIFEST)
        manifest = decode(path, client.text(path), dict[str, Any])
        manifest.pop("scripts", None)  # they would need the repository's code
        client.save(path, json.dumps(manifest | {_MARK: str(CHECKOUT / folder)}, indent=2) + "\n")
    client.install()
    plan = {
        "packages": [str(CHECKOUT / folder) for folder in folders],
        "mark": _MARK,
        "caches": _CACHES,
        "scratch": str(SCRATCH),
    }
    client.save("settle.cjs", Path(__file__).with_name("settle.cjs").read_text())
    client.run("node", str(CHECKOUT / "settle.cjs"), json.dumps(plan))


def mounts(installed: Installed) -> tuple[Mount, ...]:
    """At the paths that they were installed at, so that their links lead into the checkout."""
    folders = {PurePosixPath(installed.manifests.root), *_packages(installed.manifests)}
    return tuple(
        Mount(installed.checkout / modules, CHECKOUT / modules)
        for modules in sorted(folder / "node_modules" for folder in folders)
        if (installed.checkout / modules).is_dir()
    )


def _packages(manifests: Manifests) -> list[PurePosixPath]:
    return [file.parent for file in map(PurePosixPath, manifests.files) if file.name == MANIFEST]
