"""Sets up the checkout, the sandbox and the tools with which an agent works."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from codefix.git.checkout import Checkout, check_out
from codefix.git.mirror import Mirror
from codefix.index.questions import Overlay, Question
from codefix.jobs import Job, Workshop
from codefix.node import Shared, sandbox_around
from codefix.tools.toolbox import Toolbox
from codefix.tools.workspace import Workspace
from sandbox.interface import Sandbox, SandboxChoice


@contextmanager
def workplace(
    job: Job, pristine: Checkout, workshop: Workshop, node: Shared, secrets: Sequence[str]
) -> Iterator[tuple[Workspace, Toolbox]]:
    """Commands may do anything to this checkout, so the gate keeps to the pristine one."""
    base = job.base
    beneath = {path: pristine.read(path) for change in job.beneath for path in change.paths}
    patches = [change.patch for change in job.beneath]
    with ExitStack() as stack:
        mirror = Mirror(workshop.mirrors, base.repository)
        root = stack.enter_context(check_out(mirror, base.commit, workshop.work, patches)).root

        @cache
        def sandbox() -> Sandbox:
            return stack.enter_context(sandbox_around(root, workshop, node.prepare(base)))

        def look_up(question: Question, overlay: Overlay) -> str:
            return node.look_up(base, question, {**beneath, **overlay})

        workspace = Workspace(root, pristine, secrets)
        runs_code = workshop.sandbox is not SandboxChoice.NONE
        yield (
            workspace,
            Toolbox(workspace, sandbox if runs_code else None, look_up, job.remediation.files),
        )
