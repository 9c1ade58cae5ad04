"""How long a second session on a lockfile waits for its sandbox, against the cold install.

It installs a small web project of each kind from the registries. The target is a tenth, or 2 s.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from codefix.gate.suites.detection import detect_suites
from codefix.git.base import Base
from codefix.git.checkout import check_out
from codefix.git.command import IDENTITY, git
from codefix.git.mirror import Mirror
from codefix.packages.catalog import manifests_above
from codefix.workspace.config import NodeConfig
from codefix.workspace.factory import SandboxFactory
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from sandbox.interface import SandboxChoice
from sandbox.selection import choose, toolchain_for

WARM_SESSIONS = 5
PACKAGE = {
    "scripts": {"test": "mocha"},
    "dependencies": {"express": "4.18.2", "lodash": "4.17.21"},
    "devDependencies": {"mocha": "10.2.0"},
}
# The files, the command that makes the lockfile, and one that shows the packages to be there.
PROJECTS = {
    "npm": (
        {"package.json": json.dumps(PACKAGE)},
        ("npm", "install", "--package-lock-only", "--no-audit"),
        ("node", "-e", "require.resolve('express')"),
    ),
    "Python": (
        {
            "requirements.txt": "flask==3.0.3\nrequests==2.32.3\npytest==8.3.3\n",
            "test_app.py": "def test_nothing(): ...\n",
        },
        (),
        ("python", "-c", "import importlib.util as u; assert u.find_spec('flask')"),
    ),
}


def commit(repository: Repository, config: NodeConfig, files: dict[str, bytes]) -> Base:
    folder = Path(repository.url)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message=Work", env=IDENTITY)
    return Mirror(config.mirrors, repository).update(Forge("http://127.0.0.1:9"))


def measure(home: Path, files: dict[str, str], lock: tuple[str, ...], use: tuple[str, ...]) -> str:
    config = NodeConfig(home / "mirrors", home, choose(SandboxChoice.AUTO, home))
    toolchain = toolchain_for(config.sandbox)
    git(home, "init", "--quiet", "--initial-branch=main", "shop")
    repository = Repository(name="shop", url=str(home / "shop"))
    base = commit(repository, config, {name: text.encode() for name, text in files.items()})
    with check_out(Mirror(config.mirrors, repository), base.commit, home) as tree:
        [suite], [manifests] = detect_suites(tree, (), None), manifests_above(tree, ".")
        if lock:
            with SandboxFactory(config, base, toolchain).for_package_tool(manifests) as workdir:
                workdir.run(*lock)
                lockfile = workdir.read("package-lock.json") or b""
            base = commit(repository, config, {"package-lock.json": lockfile})

    def seconds_until_ready() -> float:
        began = time.monotonic()
        with SandboxFactory(config, base, toolchain).for_suite(suite) as ready:
            ran = ready.sandbox.run(use)
            if ran.status or not ready.installs.installed:
                sys.exit(f"nothing was installed: {ready.installs.failures or ran.output}")
            return time.monotonic() - began

    cold = seconds_until_ready()
    warm = statistics.median(seconds_until_ready() for _ in range(WARM_SESSIONS))
    return f"cold {cold:.2f} s, warm {warm:.2f} s: {warm / cold:.3f} of it ({config.sandbox})"


if __name__ == "__main__":
    for kind, project in PROJECTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{kind}: {measure(Path(scratch), *project)}")
