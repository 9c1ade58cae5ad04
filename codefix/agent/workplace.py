"""Sets up the checkout, the sandbox and the tools with which an agent works."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from codefix.agent.shell import Shell
from codefix.git.checkout import Checkout, check_out
from codefix.git.mirror import Mirror
from codefix.index.questions import Overlay, Question
from codefix.jobs import Job, Workshop
from codefix.node import Shared
from codefix.sandboxes import fitter
from codefix.tools.toolbox import Toolbox
from codefix.tools.workspace import Workspace
from sandbox.interface import SandboxChoice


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

        def look_up(question: Question, overlay: Overlay) -> str:
            return node.look_up(base, question, {**beneath, **overlay})

        workspace = Workspace(root, pristine, secrets)
        repository, focus = base.repository, job.remediation.files
        shell = Shell(
            workspace, repository, focus, lambda: fitter(workshop, repository, node.prepare(base))
        )
        stack.enter_context(closing(shell))
        runs_code = workshop.sandbox is not SandboxChoice.NONE
        yield workspace, Toolbox(workspace, shell.sandbox if runs_code else None, look_up, focus)
