"""A project's settings and its owner's keys come from RedAmon."""

import pytest

from cypherfix.service import redamon
from cypherfix.service.setup import connection_tests, projects
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.llm.routes import Route
from cypherfix_core.records.projects import Preferences
from tests import providers

pytestmark = pytest.mark.parametrize("webapp", [False], indirect=True)


@pytest.fixture
def pulled(webapp, anew):
    def pull():
        redamon.pull(context := anew())
        return context

    return pull


def test_settings_and_keys_are_taken_over_and_stored_encrypted(webapp, pulled, anew):
    webapp.project |= {
        "cypherfixGithubToken": "forge-credential",
        "cypherfixDefaultRepo": "example/shop",
        "cypherfixDefaultBranch": "trunk",
        "cypherfixBranchPrefix": "security",
        "cypherfixRequireApproval": False,
    }
    webapp.user_settings["tavilyApiKey"] = "search-credential"
    webapp.providers += [
        {"id": "a", "providerType": "anthropic", "apiKey": "claude-credential", "baseUrl": ""},
        {"id": "b", "providerType": "bedrock", "awsBearerToken": "aws-credential"},
        {"id": "c", "providerType": "openai_compatible", "apiKey": "custom-credential"},
        {"id": "d", "providerType": "unheard_of", "apiKey": "unused"},
    ]

    assert pulled().project.user == "user-1"

    context = anew()
    assert context.preferences == Preferences(
        default_repo="example/shop",
        default_branch="trunk",
        branch_prefix="security/",
        require_approval=False,
        model="claude-opus-4-6",
    )
    assert context.settings.forge.token == "forge-credential"
    assert context.model_config("claude-opus-4-6").credentials.api_key == "claude-credential"
    assert context.model_config("bedrock/m").credentials.api_key == "aws-credential"
    assert {"search-credential", "custom-credential"} <= set(context.settings.secrets)
    stored = b"".join(path.read_bytes() for path in context.home.root.glob("cypherfix.db*"))
    assert b"-credential" not in stored


def test_key_that_is_removed_there_goes_here_too(webapp, pulled):
    webapp.providers.append({"id": "a", "providerType": "anthropic", "apiKey": "claude-credential"})
    pulled()
    webapp.providers.clear()

    context = pulled()

    assert (context.settings.anthropic_api_key, context.preferences.model) == (None, None)


def test_their_token_never_goes_to_an_address_that_was_set_here(webapp, pulled):
    webapp.project["cypherfixGithubToken"] = "forge-credential"
    usual = pulled().settings.forge
    projects.update(pulled(), {"github_api_url": "http://127.0.0.1:9/other"})

    assert pulled().settings.forge == usual


def test_newest_releases_take_the_model_from_the_owner(webapp, pulled):
    webapp.project["cypherfixLlmModel"] = "gpt-5"
    assert pulled().preferences.model == "gpt-5"
    webapp.user_settings["featureModels"] = {"codefix": "custom/a", "triage": "gpt-4"}
    assert pulled().preferences.model == "custom/a"


def test_custom_model_is_reached_at_its_own_address_with_its_own_key(webapp, pulled, monkeypatch):
    monkeypatch.setenv("OPENAI_COMPAT_API_KEY", "the-operators-credential")
    webapp.project["cypherfixLlmModel"] = "custom/a"
    with providers.serving([]) as model:
        address = model.environment["OPENAI_COMPAT_BASE_URL"]
        where = {"baseUrl": address, "modelIdentifier": model.dialect.model}
        webapp.providers += [
            {"id": "a", "providerType": "openai_compatible", "apiKey": model.key, **where},
            {"id": "b", "providerType": "openai_compatible", "apiKey": "", **where},
            {"id": "c", "providerType": "anthropic", "apiKey": "key", **where},
        ]
        context = pulled()

        assert connection_tests.try_model(context).startswith("custom/a answers")

    assert context.model_config("custom/b").credentials.api_key is None
    claude = context.model_config("custom/c")
    assert (claude.route, claude.model) == (Route.ANTHROPIC, model.dialect.model)
    with pytest.raises(InputError, match="custom/d: the project's owner has no such provider"):
        context.model_config("custom/d")


def test_shared_provider_serves_only_the_names_with_its_id(webapp, pulled, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    endpoint = {"baseUrl": "http://127.0.0.1:9/v1", "modelIdentifier": "qwen"}
    webapp.providers += [
        {"id": id, "providerType": "instance", "instanceProviderType": kind, "apiKey": id} | more
        for id, kind, more in (
            ("shared-a", "anthropic", {}),
            ("shared-b", "openrouter", {}),
            ("shared-c", "openai_compatible", endpoint),
        )
    ]
    webapp.project["cypherfixLlmModel"] = "instance/shared-a/claude-opus-4-7"
    context = pulled()

    for name, route, model in (
        (context.preferences.model, Route.ANTHROPIC, "claude-opus-4-7"),
        ("instance/shared-b/openrouter/maker/big", Route.OPENROUTER, "maker/big"),
        ("instance/shared-c/custom/shared-c", Route.OPENAI_COMPAT, "qwen"),
    ):
        config = context.model_config(name)
        assert (config.route, config.model) == (route, model)
        assert list(config.credentials.secrets) == [name.split("/")[1]]
    for name in ("claude-opus-4-7", "custom/shared-c", "instance/gone/gpt-5", "instance/shared-a"):
        with pytest.raises(InputError, match=name):
            context.model_config(name)


@pytest.mark.parametrize(
    "setting", [{"cypherfixDefaultRepo": "/srv/shop"}, {"cypherfixBranchPrefix": "a b/"}]
)
def test_unusable_setting_is_named_and_changes_nothing(webapp, pulled, anew, setting):
    before = pulled().store.profile.get()
    webapp.project |= setting | {"name": "Renamed"}

    with pytest.raises(InputError, match=r"^the project's settings in RedAmon: "):
        pulled()
    assert anew().store.profile.get() == before


def test_project_that_redamon_never_had_stays_local(webapp, anew):
    told = []

    redamon.pull(context := anew("local", told.append))
    redamon.push(context)

    assert (told, webapp.writes) == (["RedAmon has no project local, so it is kept here only"], [])


def test_project_that_redamon_deleted_is_not_worked_on(webapp, pulled):
    pulled()
    webapp.project["id"] = "another"

    with pytest.raises(CypherFixError, match="project-1 gave 404"):
        pulled()


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("INTERNAL_API_KEY", "not-the-right-key", "refused our key; check INTERNAL_API_KEY"),
        ("INTERNAL_API_KEY", "", "INTERNAL_API_KEY must be"),
        ("WEBAPP_API_URL", "127.0.0.1:9", "WEBAPP_API_URL: not a plain web address"),
        ("WEBAPP_API_URL", "http://[", "check WEBAPP_API_URL"),
    ],
)
def test_wrong_variable_is_named(pulled, monkeypatch, name, value, complaint):
    monkeypatch.setenv(name, value)

    with pytest.raises(CypherFixError, match=complaint):
        pulled()
