"""Upgrades that somebody else's pull request makes already."""

import pytest

from cypherfix_core.records.campaigns import Outcome
from tests.codefix.publishing.test_branches import pinned
from tests.github_stand_in import SLUG
from tests.repositories import commit, git


@pytest.mark.parametrize(
    ("their_pins", "owner", "outcome"),
    [
        ("pkg0==1.2\n", SLUG, Outcome.SKIPPED),
        ("pkg0==1.0.1\n", SLUG, Outcome.PR_CREATED),
        ("other==1.0\n", SLUG, Outcome.PR_CREATED),
        ("pkg0==1.2\n", "stranger/shop", Outcome.PR_CREATED),
    ],
    ids=["clears it", "too low", "lacks the package", "from a fork"],
)
def test_only_an_open_upgrade_that_clears_the_advisories_is_waited_for(
    user, github, clock, tmp_path, their_pins, owner, outcome
):
    repository, report = pinned(tmp_path, lines=1, vulnerable=[0])
    github.host(repository)
    git(repository, "switch", "--quiet", "--create", "bump-pkg0")
    head = commit(repository, {"requirements.txt": their_pins})
    git(repository, "push", "--quiet", str(github.bare), "bump-pkg0")
    theirs = github.add_pull("bump-pkg0", owner=owner)
    theirs["head"]["sha"] = head

    (fix,) = user.run(SLUG, report).values()

    assert fix.outcome is outcome
    assert (theirs["html_url"] in fix.reason) is (outcome is Outcome.SKIPPED)


def test_a_limit_met_while_looking_for_rivals_is_no_failure(user, github, clock, tmp_path):
    repository, report = pinned(tmp_path, lines=1, vulnerable=[0])
    github.host(repository)
    github.read_limits = ["retry-after"]

    (fix,) = user.run(SLUG, report).values()

    assert fix.outcome is Outcome.PR_CREATED
    assert (github.read_limits, github.offences) == ([], 0)
