"""Stops `actions/checkout` from leaving the token on disk, in jobs that have no use for it."""

from collections.abc import Iterator

from codefix.recipes.actions.needs import require_no_git_access
from codefix.recipes.actions.workflow import Workflow, action_of
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.yaml_source import Node
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

# A credential of its own, objects that are fetched when first read, or files that we cannot see.
_SPECIAL = ("token", "ssh-key", "filter", "sparse-checkout", "path", "repository")


def _find(workflow: Workflow) -> Iterator[Node]:
    for step in workflow.steps:
        if action_of(step) == "actions/checkout" and not step["with"]["persist-credentials"]:
            yield step


def _rewrite(workflow: Workflow, step: Node) -> Rewrite:
    job = workflow.steps[step]
    if job not in workflow.jobs:
        raise UnsureError("the workflows that use this action may need git's credentials after it")
    if step["uses"].text.partition("@")[2].partition(".")[0] == "v1":
        raise UnsureError("version 1 of actions/checkout has no `persist-credentials`")
    if any(step["with"][name] for name in _SPECIAL):
        raise UnsureError("this checkout is set up so that later steps may need its credentials")
    splice = workflow.add_within(step, "with", "persist-credentials: false", step["uses"])
    steps = job["steps"].items
    try:
        for later in steps[steps.index(step) + 1 :]:
            require_no_git_access(workflow, later)
    except UnsureError as reason:
        return Rewrite([splice], doubt=f"git's credentials may be needed: {reason}")
    return Rewrite([splice])


RECIPE = Rewriter(
    source=Workflow,
    weakness=Weakness.PERSISTED_CREDENTIALS,
    looks_for="checkout that leaves the token on disk",
    mentions="(?i)actions/checkout",
    find=_find,
    rewrite=_rewrite,
    reports=lambda workflow, step: not _rewrite(workflow, step).doubt,
    severity=Severity.LOW,
    keeps_behaviour=False,
    summary=(
        "Set `persist-credentials: false`, so that later steps cannot read the token from git's "
        "configuration. None of their actions or commands fetches or pushes."
    ),
)
