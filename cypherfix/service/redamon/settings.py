"""Takes a project's settings, and its owner's keys, over from RedAmon."""

from msgspec import Struct
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix.service.redamon.webapp import Webapp
from cypherfix.service.setup import projects
from cypherfix_core.connections import SERVICE_FIELDS
from cypherfix_core.errors import InputError
from cypherfix_core.records.projects import Connection, CustomModel, FromRedAmon, Service

_SERVICES = {
    "openai": Service.OPENAI,
    "anthropic": Service.ANTHROPIC,
    "openrouter": Service.OPENROUTER,
    "bedrock": Service.BEDROCK,
    "openai_compatible": Service.OPENAI_COMPAT,
}


class RedAmonProject(Struct, frozen=True, rename="camel"):
    user_id: str
    name: str = ""
    agent_openai_model: str | None = None
    cypherfix_github_token: str | None = None
    cypherfix_default_repo: str | None = None
    cypherfix_default_branch: str | None = None
    cypherfix_branch_prefix: str | None = None
    cypherfix_require_approval: bool = True
    cypherfix_llm_model: str | None = None


class _User(Struct, frozen=True, rename="camel"):
    tavily_api_key: str | None = None
    feature_models: dict[str, str | None] | None = None  # in the newest releases


class _Provider(Struct, frozen=True, rename="camel"):
    id: str
    provider_type: str = "openai_compatible"
    instance_provider_type: str | None = None  # of one that an administrator shares
    model_identifier: str | None = None
    base_url: str | None = None
    api_key: str | None = None
    aws_access_key_id: str | None = None
    aws_secret_key: str | None = None
    aws_bearer_token: str | None = None
    aws_region: str | None = None

    def values(self, service: Service) -> dict[str, str | None]:
        names = SERVICE_FIELDS[service]
        if service is not Service.BEDROCK:
            return {names.address: self.base_url, names.secrets[0]: self.api_key}
        return {
            "aws_access_key_id": self.aws_access_key_id,
            "aws_secret_access_key": self.aws_secret_key,
            "aws_bearer_token_bedrock": self.aws_bearer_token,
            "aws_region": self.aws_region,
        }


def take_settings(context: Context, webapp: Webapp, project: RedAmonProject) -> None:
    owner = "users", project.user_id
    providers = webapp.call("GET", *owner, "llm-providers", gives=list[_Provider], internal="true")
    user = webapp.call("GET", *owner, "settings", gives=_User, internal="true")
    keys = {"github_token": project.cypherfix_github_token, "tavily_api_key": user.tavily_api_key}
    connections, models = context.keyring.changed({}, keys), {}
    for provider in providers:
        is_shared = provider.provider_type == "instance"
        kind = provider.instance_provider_type if is_shared else provider.provider_type
        if service := _SERVICES.get(kind or ""):
            its = context.keyring.changed({}, provider.values(service))
            models[f"instance/{provider.id}" if is_shared else provider.id] = CustomModel(
                service, provider.model_identifier or "", its.get(service, Connection())
            )
            # `openai_compat/` stays the operator's, who may host that model.
            # A shared provider serves only the names that begin with its id.
            if service is not Service.OPENAI_COMPAT and not is_shared:
                connections = its | connections
    with context.store.transaction():
        redamon = FromRedAmon(connections, models)
        context.save_profile(replace(context.store.profile.get(), redamon=redamon))
        try:
            projects.update(
                context, _preferences(project) | {"model": _model(context, project, user)}
            )
        except InputError as error:
            raise InputError(f"the project's settings in RedAmon: {error}") from None


def _preferences(project: RedAmonProject) -> dict[str, object]:
    prefix = (project.cypherfix_branch_prefix or "").strip()
    return {
        "name": project.name,
        "owner": project.user_id,
        "default_repo": (project.cypherfix_default_repo or "").strip(),
        "default_branch": (project.cypherfix_default_branch or "").strip(),
        "branch_prefix": f"{prefix}/" if prefix[-1:].isalnum() else prefix,
        "require_approval": project.cypherfix_require_approval,
    }


def _model(context: Context, project: RedAmonProject, user: _User) -> str | None:
    if chosen := (user.feature_models or {}).get("codefix") or project.cypherfix_llm_model:
        return chosen
    # Every project has this one by default, so lacking its key is no reason to do nothing.
    try:
        return context.model_config(project.agent_openai_model or "").name
    except InputError:
        return None
