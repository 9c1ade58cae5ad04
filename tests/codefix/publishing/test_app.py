import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from cypherfix.service.setup.connection_tests import try_forge
from cypherfix_core.errors import CypherFixError
from cypherfix_core.masking import MASK, mask
from cypherfix_core.records.campaigns import Outcome
from tests import github_stand_in
from tests.github_stand_in import SLUG

KEY = rsa.generate_private_key(65537, 2048)


def pem(key):
    return key.private_bytes(
        Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()
    ).decode()


@pytest.fixture(autouse=True)
def _app(github, shop, monkeypatch):
    github.apps["42"] = KEY.public_key()
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("GITHUB_APP_ID", "42")
    monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", pem(KEY).replace("\n", "\\n"))


def test_app_fetches_pushes_and_opens_with_one_token_that_is_written_nowhere(user, github):
    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED]

    (token,) = github.grants
    stored = b"".join(path.read_bytes() for path in user.home.root.rglob("*") if path.is_file())
    assert token.encode() not in stored
    assert pem(KEY).splitlines()[1].encode() not in stored


def test_app_gets_a_token_for_a_renamed_repository(user, github):
    github.renamed_to = "example/store"

    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED]


def test_token_is_renewed_before_it_expires(user, github, clock):
    chosen = user.triage(SLUG)
    clock.sleep(3000)
    github.limits = ["reset", "reset"]

    assert user.fix(chosen).outcomes == [Outcome.PR_CREATED]
    assert len(github.grants) == 3
    assert 401 not in [status for _, _, status in github.requests]


def test_revoked_token_is_replaced(user, github, clock):
    github.limits = ["retry-after"]
    clock.on_sleep = lambda seconds: seconds > 100 and github.grants.clear()

    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED]


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        (
            "GITHUB_APP_PRIVATE_KEY",
            lambda: pem(rsa.generate_private_key(65537, 2048)),
            "is refused",
        ),
        ("GITHUB_APP_PRIVATE_KEY", lambda: "app.pem", "not an RSA private key"),
        ("GITHUB_APP_ID", lambda: "43", "is refused"),
        ("GITHUB_APP_ID", lambda: "", "set GITHUB_APP_ID too"),
    ],
)
def test_wrong_credentials_are_named(user, monkeypatch, name, value, advice):
    monkeypatch.setenv(name, value())

    with pytest.raises(CypherFixError, match=advice):
        user.triage(SLUG)


def test_missing_installation_is_named(user, github):
    github.has_installation = False

    with pytest.raises(CypherFixError, match=f"App 42 is not installed on {SLUG}"):
        user.triage(SLUG)


def test_nothing_of_the_app_goes_to_another_server_even_by_redirect(user, github, tmp_path):
    user.triage(SLUG)
    with github_stand_in.serving(tmp_path / "elsewhere") as elsewhere:
        github.redirect_to = elsewhere.url
        for name in (SLUG, "example/other", f"{elsewhere.url}/{SLUG}.git"):
            with pytest.raises(CypherFixError):
                user.triage(name)

    assert elsewhere.credentials_seen == []


def test_project_can_have_an_app_of_its_own(user, monkeypatch, prefer):
    monkeypatch.delenv("GITHUB_APP_PRIVATE_KEY")
    monkeypatch.setenv("GITHUB_APP_ID", "1")
    prefer(github_app_id="42", github_app_private_key=pem(KEY), default_repo=SLUG)

    with user.context() as context:
        assert try_forge(context) == f"GitHub App 42 is installed on {SLUG}"
        assert pem(KEY).splitlines()[1] not in repr(context.settings.forge.app)


@pytest.mark.parametrize("token", ["ghs_" + "a1" * 18, "ghs_42_" + "eyJhbGci0.eyJpc3Mi0-x." * 3])
def test_installation_token_is_masked_without_being_known(token):
    assert mask(f"sent {token} there") == f"sent {MASK} there"
