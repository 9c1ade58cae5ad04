"""What release 0.1.0 verified by a model's own test is regression-tested today."""

import pytest

from cypherfix.service.context import Context
from cypherfix.service.fixes import campaigns
from cypherfix_core.events import GateRan
from cypherfix_core.records.repositories import Project
from tests.releases.test_first_home import restored

BY_MODEL = "44645d816ba5"
NO_SANDBOX = "without a sandbox, no repository code is run"
PROVED = "the tests pass, and a regression test fails without the change"


def proved(dump):
    """The kept home's model ran no tests. This is what that release stored when one did."""

    def rewritten(line):
        return (
            line.replace(f'"skipped","detail":"{NO_SANDBOX}"', '"passed","detail":"it passes"')
            .replace(f'false,"reason":"not tested: {NO_SANDBOX}"', f'true,"reason":"{PROVED}"')
            .replace(f"not verified: not tested: {NO_SANDBOX}", f"verified: {PROVED}")
        )

    return "\n".join(rewritten(one) if BY_MODEL in one else one for one in dump.split("\n"))


@pytest.fixture(params=["sqlite", "postgresql"])
def context(request, tmp_path):
    with Context(restored(request, tmp_path, proved), Project("default", "default")) as context:
        yield context


def test_every_copy_of_the_verdict_is_demoted_and_a_recipes_is_kept(context):
    store = context.store
    (tracked,), run = store.remediations.get([BY_MODEL]), store.campaigns.latest()[0]
    (ended,) = campaigns.standing(context, run.id).fixes
    (checked,) = (one.event for one in store.events.read(run.id, kinds=[GateRan]))
    change = store.changes.all()[BY_MODEL].change

    for holder in (change, tracked.last_fix, ended, checked):
        assert holder.verdict.assurance == "regression-tested"
    assert change.is_draft
    assert tracked.notes == ended.reason == tracked.last_fix.reason == change.standing
    first = campaigns.standing(context, store.campaigns.latest()[-1].id)
    assert sum(fix.verified for fix in first.fixes) == 1
