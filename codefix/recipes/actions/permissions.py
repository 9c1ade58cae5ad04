"""Gives a workflow's token only the permissions that its steps are known to need."""

from collections.abc import Iterator
from contextlib import suppress

from codefix.recipes.actions.needs import permissions_of
from codefix.recipes.actions.workflow import Workflow
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.yaml_source import Node, require_own
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_READ = {"contents": "read"}


def _find(workflow: Workflow) -> Iterator[Node]:
    """The jobs whose token may write anything, or has the repository's default permissions."""
    for job in workflow.jobs:
        granted = job["permissions"] or workflow.root["permissions"]
        if not granted or granted.text == "write-all":
            yield job


def _heading(workflow: Workflow, job: Node) -> list[Node]:
    """Scanners also point above the jobs, where the default is given or is missing."""
    above = Node(0, (workflow.root["jobs"].key or job).start)
    return [] if job["permissions"] else [above, *filter(None, [workflow.root["permissions"]])]


def _rewrite(workflow: Workflow, job: Node) -> Rewrite:
    if "workflow_call" in workflow.events:
        raise UnsureError("its callers decide its permissions, and it may not ask for more")
    needs = permissions_of(workflow, job)
    if job["permissions"]:
        return Rewrite([_grant(workflow, job, needs)])
    # A default for the workflow also covers jobs to come, but only if it suits all that take it.
    with suppress(UnsureError):
        takers = [one for one in workflow.jobs if not one["permissions"]]
        all_needs = {one: permissions_of(workflow, one) for one in takers}
        own = (_grant(workflow, one, its) for one, its in all_needs.items() if its != _READ)
        return Rewrite([_grant(workflow, workflow.root, _READ), *own])
    return Rewrite([_grant(workflow, job, needs)])


def _grant(workflow: Workflow, holder: Node, permissions: dict[str, str]) -> Splice:
    lines = "".join(f"\n\t{name}: {level}" for name, level in permissions.items())
    if (old := holder["permissions"]) and old.key:
        require_own(old)
        margin = workflow.newline + " " * (workflow.column(old.key) + 2)
        return Splice(old.key.end, old.end, ":" + lines.replace("\n\t", margin))
    if holder is not workflow.root:
        return workflow.add_entry(holder, f"permissions:{lines}", holder["runs-on"])
    jobs, _ = workflow.lines_of(holder["jobs"])
    gap = "\n" * (workflow.lines_of(holder["on"])[1] < jobs - 1)
    return workflow.add_entry(holder, f"{gap}permissions:{lines}", holder["on"])


RECIPE = Rewriter(
    source=Workflow,
    weakness=Weakness.EXCESSIVE_PERMISSIONS,
    looks_for="job without a limit on its token's permissions",
    find=_find,
    rewrite=_rewrite,
    related=_heading,
    severity=Severity.LOW,
    keeps_behaviour=False,
    summary=(
        "Limited the token to what the steps need. A step that is added later may need more "
        "under `permissions`."
    ),
)
