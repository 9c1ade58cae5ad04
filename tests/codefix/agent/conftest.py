from contextlib import ExitStack

import pytest

from tests.codefix.agent.scenes import Scene
from tests.repositories import make_repository


@pytest.fixture
def scene(user, tmp_path, monkeypatch):
    """Takes a script and a repository's files, and gives the scene for a campaign."""
    with ExitStack() as stack:

        def set_up(script, files=None, **options):
            repository = make_repository(tmp_path / "shop", files or Scene.FILES)
            return stack.enter_context(Scene(user, repository, script, monkeypatch, **options))

        yield set_up
