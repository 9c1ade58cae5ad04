import pytest

from cypherfix.service.fixes.follow_up import follow_up
from cypherfix_core.github.transport import RefusedError, Transport
from cypherfix_core.records.campaigns import Outcome, Status
from tests import github_stand_in
from tests.github_stand_in import SLUG


def sync(user):
    with user.context() as context:
        assert follow_up(context).problems == {}
    (tracked,) = user.store.remediations.all()
    return tracked


def test_pull_request_is_opened_on_a_transferred_repository(user, github, shop):
    github.renamed_to = "acme/store"

    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED]

    assert ("POST", "/repos/acme/store/pulls", 201) in github.requests


def test_pull_request_from_before_a_transfer_is_updated_and_tracked(user, github, shop, prefer):
    prefer(pr_labels=["security"])
    (first,) = user.run(SLUG).values()
    (pull,) = github.pulls
    pull["labels"] = []
    github.renamed_to = "acme/store"

    (second,) = user.run(SLUG).values()

    assert (second.pr_url, github.pulls, pull["labels"]) == (first.pr_url, [pull], [])
    github.statuses = ["failure"]
    assert sync(user).ci_status == "failed"
    github.merge(pull)
    assert sync(user).status is Status.RESOLVED


def test_redirected_write_keeps_its_method_and_body(github):
    github.add_pull("topic")
    github.renamed_to = "example/store"

    Transport(github.api_url).send(github.token, "PATCH", f"/repos/{SLUG}/pulls/1", {"title": "x"})

    assert github.pulls[0]["title"] == "x"


@pytest.mark.parametrize("status", [301, 307, 308])
def test_redirect_is_followed_only_within_the_api(github, tmp_path, status):
    github.redirect_status = status
    with github_stand_in.serving(tmp_path / "elsewhere") as elsewhere:
        for target, complaint in {
            elsewhere.url: "leads to another host",
            f"{github.url}/outside": "leads to another host",
            github.url: "redirects never end",
            "http://[": "leads nowhere",
        }.items():
            github.redirect_to = target
            with pytest.raises(RefusedError, match=complaint):
                Transport(github.api_url).send(github.token, "POST", f"/repos/{SLUG}/pulls", {})

    assert elsewhere.credentials_seen == []
