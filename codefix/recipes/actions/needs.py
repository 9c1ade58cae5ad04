"""What a step needs of the job's token, as far as that is known."""

import re
from posixpath import basename

from codefix.recipes.actions.commands import Commands
from codefix.recipes.actions.workflow import Workflow, action_of
from codefix.recipes.interface import UnsureError
from codefix.recipes.yaml_source import Node
from codefix.source.folders import Folder

# None of these uses the credentials of the checkout, or more of the token than `contents: read`.
_READERS = re.compile(
    r"actions/(checkout|setup-\w+|cache(/restore|/save)?|(up|down)load-artifact"
    r"|upload-pages-artifact)"
    r"|docker/(setup-(buildx|qemu)|login|metadata|build-push)-action"
    r"|astral-sh/(setup-uv|ruff-action)|pnpm/action-setup|oven-sh/setup-bun|denoland/setup-deno"
    r"|ruby/setup-ruby|shivammathur/setup-php|dtolnay/rust-toolchain|swatinem/rust-cache"
    r"|gradle/(wrapper-validation-action|actions/wrapper-validation)|golangci/golangci-lint-action"
    r"|azure/setup-(helm|kubectl)|hashicorp/setup-terraform|helm/kind-action|snok/install-poetry"
    r"|sigstore/cosign-installer|codecov/codecov-action|hadolint/hadolint-action"
    r"|peter-evans/dockerhub-description|aws-actions/amazon-ecr-login"
)
_SCANNING = {"actions": "read", "packages": "read", "security-events": "write"}
# Nor do these use the credentials. None stands for permissions that depend on their inputs.
_OTHERS: dict[str, dict[str, str] | None] = {
    "github/codeql-action/init": _SCANNING,
    "github/codeql-action/autobuild": _SCANNING,
    "github/codeql-action/analyze": _SCANNING,
    "github/codeql-action/upload-sarif": {"actions": "read", "security-events": "write"},
    "actions/configure-pages": None,
    "actions/deploy-pages": None,
    "actions/dependency-review-action": None,
    "actions/create-release": None,
    "actions/upload-release-asset": None,
    "softprops/action-gh-release": None,
    "pypa/gh-action-pypi-publish": None,
    "gradle/actions/setup-gradle": None,
    "azure/login": None,
    "aws-actions/configure-aws-credentials": None,
    "google-github-actions/auth": None,
    "coverallsapp/github-action": None,
}
_TOKEN = re.compile(r"github\.token|secrets\.github_token|secrets\[|\((secrets|github)\)", re.I)


def require_no_git_access(workflow: Workflow, step: Node) -> None:
    """Raises `UnsureError` unless the step is known neither to fetch nor to push."""
    line, _ = workflow.lines_of(step)
    try:
        if (action := action_of(step)).startswith("./"):
            _require_plain_action(workflow, step["uses"].text)
        elif action:
            if not _READERS.fullmatch(action) and action not in _OTHERS:
                raise UnsureError(f"it is not known what {action} needs")
        else:
            folder = Folder(workflow.tree, workflow.setting(step, "working-directory") or ".")
            Commands(folder).follow(step["run"].text)
    except UnsureError as reason:
        raise UnsureError(f"at {basename(workflow.path)}:{line}, {reason}") from None


def _require_plain_action(workflow: Workflow, folder_name: str) -> None:
    """The repository's own action, if its steps are all known and need only to read."""
    folder = Folder(workflow.tree, folder_name)
    for name in filter(folder.has, ("action.yml", "action.yaml")):
        action = Workflow(folder / name, workflow.tree)
        used = filter(None, map(action_of, action.steps))
        if action.steps and all(map(_READERS.fullmatch, used)) and not _TOKEN.search(action.text):
            for step in action.steps:
                require_no_git_access(action, step)
            return
    raise UnsureError(f"it is not known what {folder_name} needs")


def permissions_of(workflow: Workflow, job: Node) -> dict[str, str]:
    """The least that a job can work with. Raises `UnsureError` if a step's needs are unknown."""
    line, _ = workflow.lines_of(job)
    if job["uses"]:
        raise UnsureError(f"the job at line {line} calls another workflow")
    if _TOKEN.search(job.all_text + workflow.root["env"].all_text):
        raise UnsureError(f"the job at line {line} hands its token on, to ends that are not known")
    needs = {"contents": "read"}
    if "ghcr.io" in job.all_text:
        needs["packages"] = "read"
    for step in job["steps"].items:
        require_no_git_access(workflow, step)
        if (more := _OTHERS.get(action_of(step), {})) is None:
            raise UnsureError(f"what {action_of(step)} needs depends on how it is used")
        needs |= more
        if step["with"]["only-new-issues"]:  # golangci-lint then reads the pull request
            needs["pull-requests"] = "read"
    return dict(sorted(needs.items()))
