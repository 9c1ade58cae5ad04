import pytest

from codefix.git.checkout import Checkout
from codefix.git.command import git
from codefix.index.index import Index


@pytest.fixture
def checkout_of(tmp_path_factory):
    def make(files):
        root = tmp_path_factory.mktemp("checkout")
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content.encode() if isinstance(content, str) else content)
        git(root, "init", "--quiet")
        git(root, "add", "--force", ".")
        return Checkout(root)

    return make


@pytest.fixture
def index_of(checkout_of):
    return lambda files: Index(checkout_of(files))
