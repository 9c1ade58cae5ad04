"""A token that is limited to one project leads the server to no private address."""

import socket

import pytest

from cypherfix.service.context import Context
from cypherfix.service.server import tokens
from cypherfix.service.setup import repositories
from cypherfix.service.triaging.sources import neo4j_server
from cypherfix_core import public_only
from cypherfix_core.connections import SERVICE_FIELDS
from cypherfix_core.errors import InputError
from cypherfix_core.records.projects import Service
from cypherfix_core.records.repositories import Project
from tests import providers
from tests.github_stand_in import SLUG
from tests.repositories import make_repository
from tests.sandbox.listeners import listening

SHOP = "/api/projects/shop"
REFUSAL = "limited to one project"


@pytest.fixture
def limited(api, home):
    """Calls with the limited token. `api` has an unrestricted one."""
    api.post("/api/projects", json={"id": "shop"}).raise_for_status()
    headers = {"Authorization": f"Bearer {tokens.create(home, 'limited', 'shop')}"}
    return lambda method, path="", **body: api.request(
        method, SHOP + path, json=body, headers=headers
    )


@pytest.fixture
def inside():
    with listening() as listener:
        yield listener
    assert listener.connections == 0


@pytest.fixture
def names(monkeypatch):
    """What names resolve to. All but these and the loopback's are unknown."""
    known, real = {}, socket.getaddrinfo

    def look_up(host, port, family=0, type=0, proto=0, flags=0):
        address = known.get(host, "127.0.0.1" if host == "localhost" else host)
        return real(address, port, family, type, proto, flags | socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return known


@pytest.fixture
def loopback_is_public(monkeypatch):
    """So that a listener on 127.0.0.2 can play a public server."""
    real = public_only.why_inside
    monkeypatch.setattr(
        public_only,
        "why_inside",
        lambda address, own: None if str(address) == "127.0.0.2" else real(address, own),
    )


def field(name):
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


def is_refused(reply):
    return reply.status_code == 400 and REFUSAL in reply.text


@pytest.mark.parametrize("service", SERVICE_FIELDS)
def test_no_connection_can_be_given_a_private_address(api, limited, inside, names, service):
    names["db.localhost"] = "127.0.0.1"
    before = api.get(SHOP).json()
    hosts = ("127.0.0.1", "localhost", "db.localhost", "[::1]", "[::ffff:127.0.0.1]", "2130706433")

    for scheme in ("bolt", "bolt+s", "neo4j") if service is Service.NEO4J else ("http", "https"):
        for host in hosts:
            address = {field(SERVICE_FIELDS[service].address): f"{scheme}://{host}:{inside.port}"}
            assert is_refused(limited("PUT", **address)), address
    assert api.get(SHOP).json() == before


def test_new_project_cannot_be_given_one(api, home, inside):
    headers = {"Authorization": f"Bearer {tokens.create(home, 'limited', 'shop')}"}
    body = {"githubApiUrl": f"http://{inside.place}"}

    assert is_refused(api.post("/api/projects", json=body, headers=headers))


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:{}/a/b.git",
        "https://localhost:{}/a/b.git",
        "git://127.0.0.1:{}/a/b.git",
        "ssh://git@127.0.0.1:{}/a/b.git",
        "ssh://127.0.0.1%3a{}%2f@127.0.0.2/a/b.git",
        "ssh://127.0.0.2/@[127.0.0.1]:{}/b.git",
        "git@127.0.0.2:x@[127.0.0.1:{}]:b.git",
    ],
)
def test_no_repository_can_be_private(api, limited, inside, names, loopback_is_public, url):
    url = url.format(inside.port)

    assert is_refused(limited("POST", "/repositories", repository=url))
    assert is_refused(limited("POST", "/triages", repository=url))
    assert is_refused(limited("PUT", cypherfixDefaultRepo=url))
    assert api.get(f"{SHOP}/repositories").json() == []


@pytest.mark.parametrize(
    "address", ["http://shop.localhost", "bolt+ssc://shop.localhost", "shop.localhost:5432"]
)
def test_name_is_refused_without_a_certificate(names, loopback_is_public, address):
    names["shop.localhost"] = "127.0.0.2"

    with pytest.raises(InputError, match=REFUSAL):
        public_only.check_given(address)


@pytest.mark.parametrize(("later", "cause"), [("127.0.0.1", REFUSAL), ("gone", "cannot look")])
def test_name_is_checked_again_at_each_use(
    api, limited, home, inside, names, loopback_is_public, later, cause
):
    names["shop.localhost"] = "127.0.0.2"
    web, bolt = f"https://shop.localhost:{inside.port}", f"bolt+s://shop.localhost:{inside.port}"
    settings = {"githubApiUrl": web, "neo4jUri": bolt, "openaiCompatBaseUrl": web}
    secrets = {"cypherfixGithubToken": "a-token", "neo4jPassword": "a-password"}
    limited("PUT", cypherfixDefaultRepo=SLUG, **settings, **secrets).raise_for_status()
    # Saving the form as it stands does not vouch for them.
    api.put(SHOP, json=settings | {"cypherfixLlmModel": "openai_compat/m"}).raise_for_status()
    with Context(home, Project("shop", "default")) as terminal:
        assert neo4j_server(terminal.settings).uri == bolt
        assert terminal.settings.forge.api_url == web

        names["shop.localhost"] = later

        for service in ("forge", "neo4j", "model"):
            assert cause in api.post(f"{SHOP}/connections/{service}/test").json()["detail"]
        assert cause in limited("POST", "/repositories/organisation", owner="example").text
        limited("PUT", githubApiUrl="").raise_for_status()
        terminal.forget_settings()
        with pytest.raises(InputError, match=cause):
            repositories.fetch(terminal, repositories.find(terminal, SLUG))


@pytest.mark.parametrize("status", [301, 302, 307])
def test_public_server_cannot_redirect_inside(limited, inside, loopback_is_public, status):
    with listening("127.0.0.2", status, {"Location": f"http://{inside.place}/"}) as public:
        url = f"http://{public.place}"
        attempts = [
            lambda: limited("POST", "/repositories", repository=f"{url}/shop.git"),
            lambda: limited("POST", "/repositories", repository=SLUG),
            lambda: limited("POST", "/repositories/organisation", owner="example"),
            lambda: limited("POST", "/connections/forge/test"),
        ]
        limited("PUT", githubApiUrl=url, cypherfixGithubToken="a-token").raise_for_status()
        for attempt in attempts:
            before = public.connections
            attempt()
            assert public.connections > before

        keys = {"anthropicApiKey": "a-key", "awsBearerTokenBedrock": "a-key"}
        urls = ("anthropicBaseUrl", "openaiCompatBaseUrl", "awsEndpointUrlBedrockRuntime")
        for model in ("claude-m", "openai_compat/m", "bedrock/m"):
            addresses = dict.fromkeys(urls, url)
            limited("PUT", cypherfixLlmModel=model, **addresses, **keys).raise_for_status()
            before = public.connections
            assert not limited("POST", "/connections/model/test").json()["works"]
            assert public.connections > before


def test_what_an_unrestricted_token_set_up_keeps_working(api, limited, github, tmp_path):
    github.host(make_repository(tmp_path / "shop", {"app.py": "x = 1\n"}))
    with providers.serving([], "anthropic") as model:
        settings = {"anthropicBaseUrl": model.url, "cypherfixLlmModel": model.model}
        api.put(SHOP, json=settings | {"anthropicApiKey": model.key}).raise_for_status()

        limited("PUT", name="Shop", githubApiUrl=github.api_url, **settings).raise_for_status()
        limited("PUT", cypherfixGithubToken=github.token).raise_for_status()
        limited("POST", "/repositories", repository=SLUG).raise_for_status()
        limited("PUT", cypherfixDefaultRepo=SLUG).raise_for_status()

        for service in ("forge", "model"):
            assert limited("POST", f"/connections/{service}/test").json()["works"]


def test_private_service_can_be_kept_but_not_added(api, limited, github, tmp_path, inside):
    github.host(make_repository(tmp_path / "shop", {"app.py": "x = 1\n"}))
    given = {"repository": SLUG, "services": [f"localhost:{inside.port}"]}
    api.post(f"{SHOP}/repositories", json=given).raise_for_status()

    kept = limited("POST", "/repositories", **given, testCommand="true")
    added = limited("POST", "/repositories", repository=SLUG, services=[inside.place])

    assert kept.json()["services"] == given["services"]
    assert is_refused(added)
