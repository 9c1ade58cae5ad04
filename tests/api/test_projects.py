"""Projects and their settings over REST."""

import stat

import pytest

from cypherfix.service.context import Context
from cypherfix.service.fixes import planning
from cypherfix.service.remediations import editing
from cypherfix.service.server import tokens
from cypherfix.service.setup import projects
from cypherfix_core.connections import SERVICE_FIELDS
from cypherfix_core.errors import InputError
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.repositories import Project
from tests import providers
from tests.github_stand_in import SLUG

SHOP = "/api/projects/shop"
ELSEWHERE = "http://127.0.0.1:9/elsewhere"


@pytest.fixture
def shop(api, home):
    """Changes the project's settings, and gives the context of a request that comes after."""
    assert api.post("/api/projects", json={"id": "shop"}).status_code == 201

    def change(**fields):
        reply = api.put(SHOP, json=fields)
        assert reply.status_code == 200, reply.text
        return Context(home, Project("shop", "default"))

    return change


def test_project_is_created_changed_listed_and_deleted(api, shop):
    shop(name="The shop", userId="user-1", cypherfixRequireApproval=False, cypherfixLlmModel="m")
    editing.create(shop(cypherfixLlmModel=""), {"title": "A flaw"})
    other = api.post("/api/projects", json={"name": "Other"}).json()

    expected = {"name": "The shop", "userId": "user-1", "cypherfixRequireApproval": False}
    expected |= {"cypherfixLlmModel": "", "cypherfixBranchPrefix": "cypherfix/", "neo4jUri": ""}
    assert api.get(SHOP).json().items() >= expected.items()
    assert {one["id"] for one in api.get("/api/projects").json()} == {"shop", other["id"]}
    assert api.post("/api/projects", json={"id": "shop"}).status_code == 409
    assert api.delete(SHOP).status_code == 204
    assert api.get("/api/projects").json() == [other]
    assert api.get(SHOP).status_code == api.put(SHOP, json={}).status_code == 404


def test_project_in_which_a_command_worked_is_listed(api, home):
    editing.create(Context(home, Project("default", "default")), {"title": "A flaw"})

    assert [one["name"] for one in api.get("/api/projects").json()] == ["default"]


def test_project_with_a_running_campaign_is_not_deleted(api, shop):
    shop().store.campaigns.create("c", CampaignRequest((), FixOptions(Mode.PUBLISH)), "tester")

    assert api.delete(SHOP).status_code == 409


def test_limited_token_sees_one_project_and_goes_with_it(api, shop, home):
    api.post("/api/projects", json={"id": "other"})
    limited = {"Authorization": f"Bearer {tokens.create(home, 'limited', 'shop')}"}

    assert [one["id"] for one in api.get("/api/projects", headers=limited).json()] == ["shop"]
    assert api.get("/api/projects/other", headers=limited).status_code == 404
    assert api.post("/api/projects", json={"id": "new"}, headers=limited).status_code == 404
    assert api.delete(SHOP, headers=limited).status_code == 403
    api.delete(SHOP)
    assert api.get("/api/projects", headers=limited).status_code == 401
    assert api.get("/api/projects").status_code == 200


def test_every_secret_is_write_only_encrypted_and_masked(api, shop, home, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "the-operators-credential")
    shapes = api.get("/openapi.json").json()["components"]["schemas"]
    names = shapes["ProjectChange"]["properties"].keys() - shapes["Project"]["properties"].keys()
    given = {name: f"credential-of-{name}" for name in names}
    given["webhookUrl"] = "https://chat.example.com/credential-of-the-webhook"

    settings = shop(**given, githubAppId="1").settings

    assert len(given) == sum(len(one.secrets) for one in SERVICE_FIELDS.values()) + 1
    assert set(settings.secrets) == {*given.values(), "the-operators-credential"}
    assert settings.forge.token == given["cypherfixGithubToken"]
    assert api.get(SHOP).json()["secretsSet"] == sorted(given)
    assert "credential" not in api.get("/api/projects").text
    assert all(b"credential" not in path.read_bytes() for path in home.root.glob("cypherfix.db*"))
    assert stat.S_IMODE((home.root / "encryption.key").stat().st_mode) == 0o600
    emptied = shop(**dict.fromkeys(given, ""))
    assert emptied.settings.forge.token == "the-operators-credential"


@pytest.mark.parametrize("names", SERVICE_FIELDS.values(), ids=SERVICE_FIELDS)
def test_secret_goes_only_to_the_address_that_it_was_set_for(shop, monkeypatch, names):
    def secrets(**values):
        projects.update(context := shop(), values)
        held = (getattr(context.settings, name) for name in names.secrets)
        return {secret.get_secret_value() for secret in held if secret}

    for name in names.secrets:
        monkeypatch.setenv(name.upper(), "operators")
    own = names.secrets[0]

    assert secrets() == {"operators"}
    assert secrets(**{names.address: ELSEWHERE}) == set()
    assert secrets(**{own: "own"}) == secrets(**{names.address: f"{ELSEWHERE}/"}) == {"own"}
    assert secrets(**{names.address: f"{ELSEWHERE}/again"}) == set()
    assert secrets(**{names.address: ELSEWHERE}) == set()
    assert secrets(**{names.address: "", own: "own"}) == {"own"}
    monkeypatch.setenv(names.address.upper(), ELSEWHERE)
    assert "own" not in secrets()


def test_lost_key_is_explained_and_the_secrets_can_be_set_again(api, shop, home):
    shop(cypherfixGithubToken="first-credential")
    (home.root / "encryption.key").unlink()

    with pytest.raises(InputError, match=r"GITHUB_TOKEN cannot be decrypted .* restore the key"):
        _ = shop().settings
    assert shop(cypherfixGithubToken="second").settings.forge.token == "second"


def test_key_may_come_from_a_variable(api, shop, home, monkeypatch):
    monkeypatch.setenv("CYPHERFIX_ENCRYPTION_KEY", "short")
    assert "32 random" in api.put(SHOP, json={"openaiApiKey": "k"}).json()["error"]
    monkeypatch.setenv("CYPHERFIX_ENCRYPTION_KEY", "k" * 32)
    assert shop(cypherfixGithubToken="own").settings.forge.token == "own"
    assert not (home.root / "encryption.key").exists()

    monkeypatch.setenv("CYPHERFIX_ENCRYPTION_KEY", "x" * 32)
    with pytest.raises(InputError, match="cannot be decrypted with CYPHERFIX_ENCRYPTION_KEY"):
        _ = shop().settings


def test_default_repository_joins_the_project_with_its_branch_and_the_prefix(api, shop):
    shop(cypherfixDefaultBranch="trunk")
    context = shop(cypherfixDefaultRepo=SLUG, cypherfixBranchPrefix="team/fix-")
    chosen = [editing.create(context, {"title": "A flaw"})]

    plan = planning.plan_campaign(context, "c", chosen, FixOptions(Mode.PUBLISH, model="m"))

    (planned,) = plan.repositories
    assert (planned.slug, planned.branch, planned.branch_prefix) == (SLUG, "trunk", "team/fix-")
    assert shop(cypherfixDefaultBranch="").store.repositories.all()[SLUG].branch is None
    context.store.repositories.remove(SLUG)
    assert api.get(SHOP).json()["cypherfixDefaultRepo"] == ""


@pytest.mark.parametrize(
    "fields",
    [
        *({"cypherfixBranchPrefix": text} for text in ("m", "/", "a/../", "*/", "-x/", "a.lock/")),
        *({"cypherfixDefaultBranch": text} for text in ("--all", "a:b", "a b")),
        *({"cypherfixDefaultRepo": text} for text in ("/srv/shop", "file:///srv/shop", "shop")),
        *({"githubApiUrl": text} for text in ("127.0.0.1", "http://me:credential@127.0.0.1")),
        {"neo4jUri": "http://127.0.0.1:9"},
        {"openaiApiKey": "credential\nmore"},
        {"name": "a\0b"},
        {"githubToken": "credential"},
    ],
    ids=str,
)
def test_unusable_setting_is_refused_and_nothing_changes(api, shop, fields):
    before = api.get(SHOP).json()

    reply = api.put(SHOP, json={"userId": "changed", **fields})

    assert reply.status_code == 400
    assert "credential" not in reply.text
    assert api.get(SHOP).json() == before


def tried(api, service):
    trial = api.post(f"{SHOP}/connections/{service}/test").json()
    return trial["works"], trial["detail"]


def test_forge_is_tried_with_the_projects_token(api, shop, github):
    shop(cypherfixDefaultRepo=SLUG, cypherfixGithubToken="not-the-right-one")
    assert tried(api, "forge") == (False, f"{github.api_url}: refused the token")
    shop(cypherfixGithubToken=github.token)
    assert tried(api, "forge") == (True, f"{github.api_url} accepts the token for {SLUG}")

    github.credentials_seen.clear()
    shop(githubApiUrl=f"{github.url}/api/v4")
    assert tried(api, "forge") == (False, f"no token is set for {github.url}/api/v4")
    assert not github.credentials_seen


def test_model_is_tried_with_the_projects_key(api, shop):
    assert tried(api, "model") == (False, "the project has no model")
    with providers.serving([], "anthropic") as model:
        shop(cypherfixLlmModel=model.model, anthropicBaseUrl=model.url, anthropicApiKey="wrong-key")
        works, detail = tried(api, "model")
        assert (works, "wrong-key" in detail) == (False, False)
        shop(anthropicApiKey=model.key)
        assert tried(api, "model")[0]


def test_neo4j_is_tried_with_the_projects_password(api, shop, neo4j_server):
    assert tried(api, "neo4j") == (False, "Neo4j needs an address and a password")
    shop(neo4jUri=neo4j_server.uri, neo4jPassword=neo4j_server.password)
    assert tried(api, "neo4j") == (True, f"{neo4j_server.uri} answers")
