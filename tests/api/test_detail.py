"""One remediation, with what explains it."""

from cypherfix_core.events import FixEnded, ModelTold
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.findings import Asset
from cypherfix_core.records.repositories import Repository
from tests.api.rest import SHOP, got, shop
from tests.samples import add_findings, finding, remediation

URL = f"{SHOP}/remediations/a"


def test_findings_come_in_their_rank_with_evidence_and_assets(api, home):
    store = shop(home)
    add_findings(
        store, [finding(id="x"), finding(id="y", evidence="7 f()", assets=(Asset("a", "b"),))]
    )
    store.remediations.replace_all([remediation(id="a", finding_ids=("y", "x"))])

    first, second = got(api.get(URL))["findings"]

    assert (first["id"], second["id"]) == ("y", "x")
    assert (first["evidence"], first["assets"]) == ("7 f()", [{"type": "a", "name": "b"}])


def test_referral_follows_the_projects_repositories_and_model(api, home):
    store = shop(home)
    store.remediations.replace_all([remediation(id="a")])
    assert got(api.get(URL))["referral"].startswith("needs a person")

    store.repositories.save(Repository(name="sample", url="sample"))
    assert got(api.get(URL))["referral"].startswith("needs a model")

    got(api.put(SHOP, json={"cypherfixLlmModel": "claude-opus-4-6"}))
    assert got(api.get(URL))["referral"] is None


def test_last_fix_names_its_own_campaign_and_the_transcript_can_be_left_out(api, home):
    store, fix = shop(home), Fix("a", Outcome.BRANCH_CREATED, "published")
    store.remediations.replace_all([remediation(id="a")])
    store.events.append("written", ModelTold("a", "Fix it."))
    store.events.append("published", FixEnded(fix))
    store.remediations.record(fix)
    store.events.append("dry-run", FixEnded(Fix("a", Outcome.NO_FIX, "nothing to change")))

    whole, short = got(api.get(URL)), got(api.get(URL, params={"transcript": False}))

    assert (whole["lastCampaignId"], whole["modelCampaignId"]) == ("published", "written")
    assert whole["transcript"]
    assert short == whole | {"transcript": []}
