import shutil
import subprocess

import pytest

from codefix.git.mirror import Mirror
from codefix.publishing.branches import Branches, NewCommit
from codefix.publishing.signing import Signer
from cypherfix.service.fixes.follow_up import follow_up
from cypherfix.service.setup import doctor
from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.records.campaigns import Outcome, Status
from cypherfix_core.records.repositories import Repository
from cypherfix_core.settings import Settings
from cypherfix_core.ssh_signatures import SshKey
from tests import gitea_server
from tests.components import require
from tests.github_stand_in import SLUG
from tests.repositories import FEED, fix_branches, git, make_repository


@pytest.fixture
def new_key(tmp_path, monkeypatch):
    """Sets the variable, has git trust only that key, and returns its public half."""
    require(shutil.which("ssh-keygen"), "ssh-keygen is not installed (openssh-client has it)")

    def new_key(kind="ed25519", *options, passphrase=""):
        (path := tmp_path / "key").unlink(missing_ok=True)
        command = "ssh-keygen", "-q", "-t", kind, *options, "-N", passphrase, "-f", path
        subprocess.run(command, check=True)
        monkeypatch.setenv("CYPHERFIX_SIGNING_KEY", path.read_text().replace("\n", "\\n"))
        public = path.with_suffix(".pub").read_text()
        (tmp_path / "signers").write_text(f"* {public}")
        return public

    return new_key


@pytest.fixture
def signature(tmp_path):
    """Git's verdict, which is G for a good one, and the committer."""
    trust = "-c", f"gpg.ssh.allowedSignersFile={tmp_path / 'signers'}"
    return lambda folder, ref: git(folder, *trust, "log", "-1", "--format=%G? %ce", ref)


@pytest.mark.parametrize(
    "kind", ["ed25519", "rsa -b 2048", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521"]
)
def test_openssh_verifies_the_signature(tmp_path, new_key, signature, kind):
    folder = make_repository(tmp_path / "shop", {"feed.py": FEED})
    unsigned = subprocess.check_output(["git", "-C", folder, "cat-file", "commit", "main"])
    new_key(*kind.split())
    key = SshKey(Settings().signing_key.private_key)

    (tmp_path / "commit").write_bytes(signed := key.sign(unsigned))

    stored = git(folder, "hash-object", "-t", "commit", "-w", str(tmp_path / "commit"))
    assert signature(folder, stored).startswith("G ")
    assert (key.is_named_in(signed), key.is_named_in(unsigned)) == (True, False)


def test_branch_is_pushed_again_only_for_a_new_key(user, tmp_path, new_key, signature, monkeypatch):
    folder = make_repository(tmp_path / "shop", {"feed.py": FEED})
    user.run(folder)
    (branch,) = fix_branches(folder)
    monkeypatch.setenv("CYPHERFIX_SIGNING_EMAIL", "bot@example.com")

    for pushes in (2, 3):
        new_key("ecdsa")  # whose signatures differ each time
        for _ in range(2):
            assert user.fix(user.store.remediations.all()).outcomes == [Outcome.BRANCH_CREATED]
        assert signature(folder, branch) == "G bot@example.com"
        assert len(git(folder, "reflog", branch).splitlines()) == pushes


def test_revision_adds_a_signed_commit(user, tmp_path, new_key, signature):
    folder = make_repository(tmp_path / "shop", {"feed.py": FEED})
    new_key()
    forge, key = Settings().forge, Settings().signing_key
    mirror = Mirror(tmp_path / "mirrors", Repository(name="shop", url=str(folder)))
    signer = Signer(key, user.home, forge, is_hosted=False)
    branches = Branches(mirror, mirror.update(forge), forge, signer)
    patch = b"--- /dev/null\n+++ b/NOTES\n@@ -0,0 +1 @@\n+%s\n"
    branches.push("cypherfix/a", [NewCommit("First", patch % b"one")])
    first = git(folder, "rev-parse", "cypherfix/a")

    branches.push("cypherfix/a", [NewCommit("Second", patch % b"two", is_revision=True)])

    assert git(folder, "rev-parse", "cypherfix/a^") == first
    assert signature(folder, "cypherfix/a") == "G cypherfix@noreply.invalid"


def test_amendment_by_the_keys_owner_is_not_overwritten(user, tmp_path, new_key, monkeypatch):
    folder = make_repository(tmp_path / "shop", {"feed.py": FEED})
    new_key()
    monkeypatch.setenv("CYPHERFIX_SIGNING_EMAIL", git(folder, "log", "-1", "--format=%ce"))
    (first,) = user.run(folder).values()
    git(folder, "switch", "--quiet", first.branch)
    git(folder, "commit", "--quiet", "--amend", "--message=Mine")
    git(folder, "switch", "--quiet", "main")

    (second,) = user.run(folder).values()

    assert "someone else has pushed" in second.reason


def test_committer_is_the_tokens_account_once_that_has_the_key(
    user, github, shop, new_key, signature, tmp_path
):
    github.rulesets = [("*", "required_signatures", "never")]
    public = new_key()
    (stopped,) = user.run(SLUG).values()
    assert "example's account lacks SHA256:" in stopped.reason
    github.signing_keys = [public]

    (fix,) = user.fix().values()

    assert signature(github.bare, fix.branch) == "G owner@example.com"
    stored = b"".join(path.read_bytes() for path in user.home.root.rglob("*") if path.is_file())
    assert (tmp_path / "key").read_bytes().splitlines()[3] not in stored


def test_key_is_masked_but_is_in_nothing_that_nodes_get(new_key):
    new_key()
    settings = Settings()
    text = settings.signing_key.private_key
    line = text.splitlines()[3]

    assert line not in f"{settings.secrets} {settings.signing_key} {settings} {mask(text)}"
    assert settings.overlaid({}, []).signing_key == settings.signing_key
    assert (
        settings.overlaid({"github_api_url": "https://git.example/api/v1"}, []).signing_key is None
    )


@pytest.mark.parametrize("text", ["~/.ssh/id_ed25519", "ssh-ed25519 AAAA", "half", "locked"])
def test_unusable_key_is_refused_with_the_remedy(new_key, monkeypatch, tmp_path, text):
    new_key("ed25519", "-a", "1", passphrase="plainly-fake" if text == "locked" else "")
    lines = (tmp_path / "key").read_text().splitlines()
    texts = {"half": "\n".join(lines[:3] + lines[-1:]), "locked": "\n".join(lines)}
    monkeypatch.setenv("CYPHERFIX_SIGNING_KEY", texts.get(text, text))

    with pytest.raises(InputError, match="has a passphrase" if text == "locked" else "whole text"):
        _ = Settings().signing_key


def test_doctor_tells_of_the_key(user, github, new_key, monkeypatch):
    monkeypatch.setattr(doctor, "_PROBES", {"signing": doctor._PROBES["signing"]})

    def diagnosis():
        with user.context() as context:
            (found,) = doctor.examine_machine(context)
        return f"{found.health}: {found.detail}"

    assert diagnosis().startswith("absent")
    github.signing_keys = [new_key()]
    assert diagnosis().endswith("as owner@example.com")
    github.forbidden = ["/user"]
    assert diagnosis().startswith("broken: CYPHERFIX_SIGNING_KEY: the token cannot read its own")


@pytest.mark.slow
def test_real_gitea_protects_verifies_and_renames(user, tmp_path, monkeypatch, clock, new_key):
    with gitea_server.serving(tmp_path / "gitea") as gitea:
        monkeypatch.setenv("GITHUB_API_URL", gitea.api_url)
        monkeypatch.setenv("GITHUB_TOKEN", gitea.token)
        slug = gitea.host(make_repository(tmp_path / "shop", {"feed.py": FEED}), "shop")
        chosen = user.triage(slug)
        rules = f"/repos/{slug}/branch_protections"

        def fix():
            (only,) = user.fix(chosen).values()
            return only

        gitea.call("POST", rules, rule_name="cypherfix/*", require_signed_commits=True)
        assert "a rule forbids pushing to cypherfix/*" in fix().reason
        gitea.call("PATCH", f"{rules}/cypherfix%2F*", enable_push=True)
        assert "requires signed commits on cypherfix/*" in fix().reason

        public = new_key()
        with monkeypatch.context() as patch:
            patch.setenv("CYPHERFIX_SIGNING_EMAIL", "stranger@example.com")
            assert "is protected from unverified commit" in fix().reason
        gitea.add_signing_key(public)
        first = fix()
        (pull,) = gitea.call("GET", f"/repos/{slug}/pulls").json()
        signed = gitea.call("GET", f"/repos/{slug}/git/commits/{pull['head']['sha']}").json()
        assert signed["commit"]["verification"]["verified"]

        gitea.call("POST", "/orgs", username="acme")
        gitea.call("PATCH", f"/repos/{slug}", name="store")
        gitea.call("POST", "/repos/example/store/transfer", new_owner="acme")
        route = "/repos/acme/store/pulls/1"
        gitea.call("PATCH", route, body="stale")
        second = fix()
        after = gitea.call("GET", route).json()
        assert (second.outcome, second.pr_url) == (Outcome.PR_CREATED, first.pr_url)
        assert (after["head"]["sha"], after["body"]) == (pull["head"]["sha"], pull["body"])

        gitea.call("PATCH", route, state="closed")
        with user.context() as context:
            assert follow_up(context).problems == {}
        assert [one.status for one in user.store.remediations.all()] == [Status.DISMISSED]
