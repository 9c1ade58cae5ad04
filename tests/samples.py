"""Records with plain values, for tests that care about one or two fields."""

import time

from cypherfix_core.records.changes import Change, Check, Origin, Result, Verdict
from cypherfix_core.records.findings import Finding, Kind, Severity
from cypherfix_core.records.remediations import Complexity, Remediation, RemediationType
from cypherfix_core.records.scans import LastSeen
from triage.ranking import Groups
from triage.review.applying import apply_reviews


def finding(**fields):
    texts = dict.fromkeys(["id", "tool", "scope", "rule", "title"], "sample")
    return Finding(**{**texts, "kind": Kind.CODE, "severity": Severity.HIGH, **fields})


def remediation(**fields):
    names = ["id", "key", "repository", "title", "description", "evidence", "solution", "category"]
    plain = {
        "severity": Severity.HIGH,
        "type": RemediationType.CODE_FIX,
        "complexity": Complexity.LOW,
        "points": (),
        "finding_ids": (),
    }
    return Remediation(**dict.fromkeys(names, "sample") | plain | fields)


def change(detail="sample", **fields):
    names = ["remediation_id", "base_commit", "diff", "summary", "sandbox"]
    plain = {
        "patch": b"\xff\r\n",
        "paths": (),
        "origin": Origin.REWRITE,
        "fixed": (),
        "verdict": Verdict((Check("tests", Result.SKIPPED, detail),), False, detail),
    }
    return Change(**dict.fromkeys(names, "sample") | plain | fields)


def rank(project_id, findings):
    """The remediations of a triage without a review, the most urgent first."""
    return apply_reviews(Groups(project_id, findings), (), {})


def add_findings(store, findings):
    """As open, and seen just now."""
    store.findings.add((one, LastSeen("", time.time(), None)) for one in findings)


def stored_findings(store):
    """By id, the resolved ones too."""
    return store.findings.with_last_seen()[0]
