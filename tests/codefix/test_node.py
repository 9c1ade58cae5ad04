"""What a node works out only once."""

from codefix.git.mirror import Mirror
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from sandbox.interface import SandboxChoice
from tests.repositories import commit, make_repository

FORGE = Forge("http://127.0.0.1:9/api/v3")


def test_commits_of_one_repository_share_a_toolchain(tmp_path):
    shop = make_repository(tmp_path / "shop", {"a.py": ""})
    config = NodeConfig(tmp_path / "mirrors", tmp_path, SandboxChoice.BUBBLEWRAP)
    mirror = Mirror(config.mirrors, Repository(name="shop", url=str(shop)))
    first = mirror.update(FORGE)
    commit(shop, {"b.py": ""})
    second = mirror.update(FORGE)
    node = Node(config, FORGE)

    assert first.commit != second.commit
    assert node.prepare(first) is node.prepare(second)
