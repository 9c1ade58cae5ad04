"""The terminal, the REST route and the Python API give one report."""

import json
from dataclasses import asdict

import cypherfix as library
from tests.api.rest import SHOP, got, refused
from tests.cli.terminal import answer, cypherfix
from tests.triage.history.project import Estate


def test_every_way_to_ask_gives_the_same_figures(api):
    estate = Estate()
    estate.triage("a.py", "b.py")
    estate.triage("a.py")
    shop = ("status", "--project", "shop", "--since", "2020-01-01")

    served = got(api.get(f"{SHOP}/status", params={"since": "2020-01-01"}))
    printed, table = answer(*shop), cypherfix(*shop).stdout
    called = library.status(project="shop", since="2020-01-01")
    saved = api.get(f"{SHOP}/status", params={"format": "markdown"})

    for total in (served["total"], printed["total"], json.loads(json.dumps(asdict(called.total)))):
        assert (total["open"], total["new"], total["resolved"]) == (1, 2, 1)
    assert served["since"] == printed["since"] == "2020-01-01T00:00:00Z"
    for text in (table, called.markdown, saved.text):
        assert "2 new, 0 reopened, 1 resolved" in text
        assert "acme/shop" in text
    assert "since" in refused(api.get(f"{SHOP}/status", params={"since": "3/4"}))
