"""Projects, their settings, and trying their connections."""

import uuid
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Request
from msgspec.structs import asdict
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from cypherfix.api.access import CurrentCaller, InProject, open_context
from cypherfix.service import notifications, patterns, redamon
from cypherfix.service.context import Context
from cypherfix.service.setup import projects
from cypherfix.service.setup.connection_tests import try_forge, try_model, try_neo4j
from cypherfix_core.errors import CypherFixError
from cypherfix_core.store.projects import project_ids

_REDAMON_NAMES = {
    "owner": "userId",
    "github_token": "cypherfixGithubToken",
    "default_repo": "cypherfixDefaultRepo",
    "default_branch": "cypherfixDefaultBranch",
    "branch_prefix": "cypherfixBranchPrefix",
    "require_approval": "cypherfixRequireApproval",
    "model": "cypherfixLlmModel",
}
_TESTS = {
    "forge": try_forge,
    "neo4j": try_neo4j,
    "model": try_model,
    "webhook": notifications.try_webhook,
}

router = APIRouter(prefix="/api/projects", tags=["projects"])


def _text(pattern: str, longest: int = 1_000) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, max_length=longest, pattern=pattern)


Line = Annotated[str, _text(patterns.LINE)]
WebAddress = Annotated[str, _text(patterns.WEB_ADDRESS)]
BoltAddress = Annotated[str, _text(patterns.BOLT_ADDRESS)]
Key = Annotated[str, _text(patterns.KEY, 8_000)]


def _json_name(name: str) -> str:
    first, *rest = name.split("_")
    return _REDAMON_NAMES.get(name) or first + "".join(map(str.title, rest))


class _Shape(BaseModel):
    model_config = ConfigDict(
        alias_generator=_json_name, json_schema_serialization_defaults_required=True
    )


class _Readable(_Shape):
    name: Line = ""
    owner: Line = ""
    default_repo: Line = ""
    default_branch: Line = ""
    branch_prefix: Line = ""
    require_approval: bool = True
    model: Line = ""
    pr_title: Line = Field("", description="With the placeholders {title}, {severity} and {id}.")
    pr_labels: tuple[Line, ...] = ()
    pr_reviewers: tuple[Line, ...] = Field((), description="Logins, and ORGANIZATION/TEAM.")
    pr_code_owners: bool = False
    pr_max_open: int = Field(10, ge=1, le=projects.MAX_OPEN_PULLS)
    pr_max_revisions: int = Field(3, ge=0, le=projects.MAX_REVISIONS)
    pr_revision_budget_usd: float = Field(25, ge=0, le=projects.MAX_REVISION_BUDGET_USD)
    pr_public_details: bool = False
    pr_separate_upgrades: bool = False

    github_api_url: WebAddress = ""
    github_app_id: Annotated[str, _text(patterns.APP_ID, 100)] = ""
    neo4j_uri: BoltAddress = ""
    neo4j_user: Line = ""
    tavily_api_url: WebAddress = ""
    openai_base_url: WebAddress = ""
    anthropic_base_url: WebAddress = ""
    openrouter_base_url: WebAddress = ""
    openai_compat_base_url: WebAddress = ""
    aws_endpoint_url_bedrock_runtime: WebAddress = ""
    aws_region: Line = ""


class ProjectChange(_Readable):
    """A field that is left out stays as it is, and an empty one goes back to its default.

    Changing an address drops the secrets that were set for it, unless they are sent again.
    """

    model_config = ConfigDict(extra="forbid")

    github_token: Key = ""
    github_app_private_key: Annotated[str, _text(patterns.PRIVATE_KEY, 8_000)] = ""
    neo4j_password: Line = ""
    tavily_api_key: Key = ""
    openai_api_key: Key = ""
    anthropic_api_key: Key = ""
    openrouter_api_key: Key = ""
    openai_compat_api_key: Key = ""
    aws_access_key_id: Key = ""
    aws_secret_access_key: Key = ""
    aws_session_token: Key = ""
    aws_bearer_token_bedrock: Key = ""
    webhook_url: Key = ""


class NewProject(ProjectChange):
    id: Line = Field("", description="Made up, when it is left out.")


class Project(_Readable):
    """An empty address means the server's own."""

    id: str
    secrets_set: list[str] = Field(description="The names of the secrets that it has of its own.")
    from_redamon: bool = Field(description="RedAmon's settings replace these before every run.")


class Trial(_Shape):
    works: bool
    detail: str


@router.get("")
def list_projects(request: Request, caller: CurrentCaller) -> list[Project]:
    home = request.app.state.home
    listed = []
    for project_id in filter(caller.may_see, project_ids(home)):
        with Context(home, projects.tenant(home, project_id), caller=caller.name) as context:
            listed.append(_project(context))
    return listed


@router.post("", status_code=201)
def create_project(request: Request, caller: CurrentCaller, body: NewProject) -> Project:
    project_id = body.id or caller.project_id or uuid.uuid4().hex[:12]
    with open_context(request.app.state.home, caller, project_id) as context:
        projects.create(context, body.model_dump(exclude_unset=True))
        return _project(context)


@router.get("/{projectId}")
def get_project(context: InProject) -> Project:
    projects.require(context)
    return _project(context)


@router.put("/{projectId}")
def update_project(context: InProject, body: ProjectChange) -> Project:
    projects.require(context)
    projects.update(context, body.model_dump(exclude_unset=True))
    return _project(context)


@router.delete("/{projectId}", status_code=204)
def delete_project(context: InProject, caller: CurrentCaller) -> None:
    """With its findings, remediations, log and tokens. Branches and pull requests stay."""
    if caller.project_id:
        raise HTTPException(403, "a token that is limited to one project may not delete it")
    projects.require(context)
    projects.delete(context)


@router.post("/{projectId}/connections/{service}/test")
def try_connection(
    context: InProject, service: Literal["forge", "neo4j", "model", "webhook"]
) -> Trial:
    """With the settings as they are stored. The model spends tokens; the webhook gets a message."""
    try:
        redamon.pull(context)
        return Trial(works=True, detail=_TESTS[service](context))
    except CypherFixError as error:
        return Trial(works=False, detail=str(error))


def _project(context: Context) -> Project:
    profile, preferences = context.store.profile.get(), context.preferences
    connections = context.keyring.in_force(profile).values()
    values = asdict(preferences)
    values |= projects.policy_fields(values.pop("pull_policy"))
    values |= {name: value for one in connections for name, value in one.plain.items()}
    secrets = [name for one in connections for name in one.sealed]
    secrets += ["webhook_url"] if profile.webhook else []
    return Project.model_construct(
        id=context.project.id,
        name=profile.name or context.project.id,
        owner=profile.owner,
        secrets_set=sorted(map(_json_name, secrets)),
        from_redamon=redamon.is_mirrored(context),
        **{name: value for name, value in values.items() if value is not None},
    )
