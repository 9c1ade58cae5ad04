"""A project in a real store, triaged from findings that a test makes up."""

import json

from cypherfix.service.context import Context
from cypherfix.service.triaging.ranking import store_ranking
from cypherfix.service.triaging.triage import store_triage
from cypherfix_core.home import Home
from cypherfix_core.records.findings import Location
from cypherfix_core.records.repositories import Project
from cypherfix_core.reports.interface import Report
from tests.samples import finding
from triage.ranking import Groups


def code(name, line=1, **fields):
    place = Location(f"{name}.py", line)
    return finding(**{"id": name, "location": place, "repository": "shop", **fields})


def shown(message):
    """The existing remediations and those under review, as the model reads them."""
    parts = message.split("<untrusted>")[1:]
    return [json.loads(part.partition("</untrusted>")[0]) for part in parts]


class Shop:
    def __init__(self, project="shop"):
        self.context = Context(Home.from_environment(), Project(project, "alice"))
        self.store = self.context.store

    def triage(self, *findings):
        return store_triage(
            self.context, [Report("scan", "sarif", len(findings), findings, ())]
        ).remediations

    def groups(self):
        return Groups(self.context.project.id, self.store.findings.open())

    def keep(self, reviews):
        self.store.reviews.save(reviews)
        store_ranking(self.context.store, self.store.findings.open())

    def holding(self, name):
        stored = self.store.remediations.all()
        (tracked,) = (one for one in stored if name in one.remediation.finding_ids)
        return tracked

    def id(self, name):
        return self.holding(name).remediation.id
