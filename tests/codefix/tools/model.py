"""Calls the tools as a model does, in real checkouts."""

import json
import os
from contextlib import ExitStack, contextmanager
from functools import cache
from types import SimpleNamespace

from codefix.gate.interface import ReadySandbox
from codefix.git.checkout import check_out
from codefix.git.mirror import Mirror
from codefix.tools.toolbox import Toolbox
from codefix.tools.working_copy import WorkingCopy
from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from sandbox.selection import open_sandbox
from sandbox.toolchain import Toolchain

KEY_BODY = [f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASC{letter * 32}" for letter in "abcd"]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_BODY, "-----END PRIVATE KEY-----\n"])


class Model:
    def __init__(self, working_copy, shell):
        self.working_copy = working_copy
        self.root = working_copy.root
        self.questions = []
        self.toolbox = Toolbox(working_copy, shell, self._look_up, ["app.py"])

    def _look_up(self, question, overlay):
        self.questions.append((question, overlay))
        return 'app.py:1: password = "hunter2hunter2"'

    def call(self, tool, **arguments):
        return self.toolbox.run(ToolCall("1", f"github_{tool}", json.dumps(arguments)))

    def ok(self, tool, **arguments):
        """Makes a call that must work, and approves whatever it proposes."""
        done = self.call(tool, **arguments)
        assert not done.result.is_error, done.result.text
        for proposed in done.proposed:
            self.working_copy.keep(proposed.edit)
        return done.result.text

    def refused(self, tool, **arguments):
        before = self.disk()
        done = self.call(tool, **arguments)
        assert done.result.is_error, done.result.text
        assert (done.proposed, self.disk()) == ((), before)
        return done.result.text

    def edit(self, path, old, new, **more):
        self.ok("read", file_path=path)
        return self.ok("edit", file_path=path, old_string=old, new_string=new, **more)

    def content(self, path):
        assert (self.root / path).read_bytes() == self.working_copy.approved(path)
        return (self.root / path).read_bytes()

    def disk(self):
        found = {}
        for folder, folders, files in os.walk(self.root):
            folders[:] = [name for name in folders if name != ".git"]
            for place in (self.root / folder / name for name in [*folders, *files]):
                is_file = not place.is_symlink() and place.is_file()
                link = place.is_symlink() and place.readlink()
                found[place] = (place.lstat().st_mode, place.read_bytes() if is_file else link)
        return found


@contextmanager
def model_in(origin, secrets=(), sandbox=None):
    mirror = Mirror(origin.parent / "mirrors", Repository(name="shop", url=str(origin)))
    commit = mirror.update(Forge("http://127.0.0.1:9/api/v3")).commit
    with ExitStack() as stack:
        own, base = (stack.enter_context(check_out(mirror, commit, origin.parent)) for _ in "ab")
        start = cache(lambda: stack.enter_context(open_sandbox(sandbox, own.root, Toolchain())))
        shell = SimpleNamespace(sandbox=lambda: ReadySandbox(start())) if sandbox else None
        yield Model(WorkingCopy(own.root, base, secrets), shell)
