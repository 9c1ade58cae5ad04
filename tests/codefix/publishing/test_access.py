import pytest

from codefix.git.mirror import Mirror
from codefix.publishing.access import check_access
from cypherfix.service.setup.repositories import hosted
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.campaigns import Outcome, Stage
from cypherfix_core.records.options import Mode
from cypherfix_core.settings import Settings
from tests.codefix.campaigns import ThreadExecutor
from tests.github_stand_in import SLUG


def refusal(user):
    forge = Settings().forge
    base = Mirror(user.home.mirrors, hosted(SLUG, forge)).update(forge)
    try:
        check_access(user.home, forge, None, base)
    except CypherFixError as error:
        return str(error)
    return ""


def test_no_session_starts_without_write_access_and_earlier_work_stays(user, github, shop):
    class NoSessions(ThreadExecutor):
        async def fix(self, job):
            raise AssertionError("a session started")

    user.run(SLUG, mode=Mode.REVIEW)
    github.may_push = False

    (fix,) = user.fix(user.store.remediations.all(), executor=NoSessions).values()

    assert fix.outcome is Outcome.STOPPED
    assert "the server says: Write access to repository not granted." in fix.reason
    assert [one.stage for one in user.store.changes.all().values()] == [Stage.AWAITING_REVIEW]
    (dry,) = user.fix(user.store.remediations.all(), mode=Mode.DRY_RUN).values()
    assert dry.reason.startswith("dry run")


@pytest.mark.parametrize(
    ("facts", "complaint"),
    [
        ({"rulesets": [("main", "required_signatures", "always")]}, "signed commits on main;"),
        ({"signed_branches": ["main"]}, "signed commits on main; set CYPHERFIX_SIGNING_KEY"),
        ({"rulesets": [("cy*", "required_signatures", "never")]}, "signed commits on cypherfix/*"),
        ({"rulesets": [("*", "creation", "pull_requests_only")]}, "forbids pushing to cypherfix/*"),
    ],
)
def test_rule_that_would_stop_the_change_is_named(user, github, shop, facts, complaint):
    vars(github).update(facts)

    assert complaint in refusal(user)


@pytest.mark.parametrize(
    "facts",
    [
        {"rulesets": [("main", "creation", "never"), ("release", "required_signatures", "never")]},
        {"rulesets": [("*", "creation", "always")]},
        {"rulesets": [("*", "creation", "never")], "forbidden": ["/rulesets"]},
        {"signed_branches": ["main"], "forbidden": ["/rules", "/protection"]},
        {"signed_branches": ["main"], "is_down": True},
        {"signed_branches": ["main"], "read_limits": ["reset"]},
    ],
)
def test_rule_that_does_not_bind_us_or_cannot_be_read_stops_nothing(user, github, shop, facts):
    vars(github).update(facts)

    assert refusal(user) == ""


def test_refused_push_shows_the_forges_reason_masked(user, github, shop):
    lines = (
        "error: GH013: Repository rule violations found.",
        "",
        "  ——————————",
        f"\x1b[31m- Cannot push as {github.token}\x1b[0m",
        "more " * 500,
    )
    hook = github.bare / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("\n".join(["#!/bin/sh", "cat >&2 <<END", *lines, "END", "exit 1"]))
    hook.chmod(0o755)

    (fix,) = user.run(SLUG).values()

    assert fix.outcome is Outcome.FAILED
    assert (
        "says: GH013: Repository rule violations found. - Cannot push as [MASKED] m" in fix.reason
    )
    assert len(fix.reason) < 800
