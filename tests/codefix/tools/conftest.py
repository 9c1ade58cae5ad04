from contextlib import ExitStack

import pytest

from tests.codefix.tools.model import model_in
from tests.repositories import git, make_repository


@pytest.fixture
def start(tmp_path):
    """Commits the files, ignored or not, and gives a model in a checkout of them."""

    def start(files, *, links=None, programs=(), **options):
        origin = make_repository(tmp_path / "origin", {"README": "Shop\n", **files})
        for path, target in (links or {}).items():
            (origin / path).symlink_to(target)
        for path in programs:
            (origin / path).chmod(0o755)
        git(origin, "add", "--force", ".")
        git(origin, "commit", "--quiet", "--allow-empty", "--message=The rest")
        return stack.enter_context(model_in(origin, **options))

    with ExitStack() as stack:
        yield start
