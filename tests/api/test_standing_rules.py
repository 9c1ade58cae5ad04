from tests.api.rest import SHOP, got
from tests.triage.history.project import Estate

RULES = f"{SHOP}/standing-rules"


def test_rule_is_added_listed_and_undone(api):
    (key,) = Estate().triage("a.py").new
    asked = {"paths": ["*.py"], "reason": "generated", "until": "2099-03-04"}

    rule = api.post(RULES, json=asked).json()

    assert (rule["findings"], rule["until"]) == (1, "2099-03-04T00:00:00Z")
    assert got(api.get(RULES)) == [rule]
    assert api.post(RULES, json=asked).status_code == 409
    row = got(api.get(f"{SHOP}/remediations/{key}"))
    (part,) = row["setAside"]
    assert (row["status"], part["standingRuleId"]) == ("dismissed", rule["id"])

    assert api.delete(f"{RULES}/{rule['id']}").status_code == 204
    assert api.delete(f"{RULES}/{rule['id']}").status_code == 404
    assert got(api.get(f"{SHOP}/remediations/{key}"))["status"] == "pending"
