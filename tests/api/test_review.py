"""Reading the review queue one change at a time."""

from cypherfix_core.records.campaigns import Stage
from cypherfix_core.records.findings import Severity
from tests.api.rest import SHOP, got, refused, shop
from tests.samples import change, remediation


def test_outline_names_the_waiting_changes_and_each_is_read_by_itself(api, home):
    store = shop(home)
    store.remediations.replace_all(
        [remediation(id="a", severity=Severity.LOW), remediation(id="b"), remediation(id="c")]
    )
    for key, stage in zip("abc", [Stage.AWAITING_REVIEW] * 2 + [Stage.ACCEPTED], strict=True):
        store.changes.save(change(remediation_id=key, diff=f"diff of {key}"), stage)

    whole, outline = got(api.get(f"{SHOP}/review")), got(api.get(f"{SHOP}/review/outline"))

    assert [one["digest"] for one in outline] == [one["digest"] for one in whole]
    assert len(outline) == 2
    assert not {"diff", "checks"} & outline[0].keys()
    for one in whole:
        assert got(api.get(f"{SHOP}/review/changes/{one['remediationId']}")) == one
    assert "no change waiting" in refused(api.get(f"{SHOP}/review/changes/c"), 404)
    refused(api.get("/api/projects/other/review/changes/a"), 404)
