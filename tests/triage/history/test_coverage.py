"""Which scans show a finding to be gone."""

import pytest

from codefix.recipes.detecting import Detectors
from cypherfix_core.records.findings import Asset, Kind, Package, Severity
from cypherfix_core.reports.builtin import scan_tree
from cypherfix_core.reports.interface import Observation, Target
from tests.triage.history.project import FILES, Estate, code, day, dependency

PINS = {"requirements.txt": "flask==1.0\nsix==1.0\n", "requirements-dev.txt": "pytest==1.0\n"}


@pytest.mark.parametrize(
    ("scan", "is_resolved"),
    [
        ({}, True),
        ({"path": "renamed.json"}, True),
        ({"at": None}, True),
        ({"files": ["/ci/work/a.py", "/ci/work/b.py"]}, True),
        ({"repo": None, "path": "x", "origin": "https://forge.example/Acme/Shop.git"}, True),
        ({"repo": None, "path": "x", "files": ["a.py", "b.py"]}, True),
        ({"repo": None}, True),
        ({"repo": None, "path": "x"}, False),
        ({"repo": None, "origin": "https://forge.example/acme/elsewhere"}, False),
        ({"repo": "blog"}, False),
        ({"tool": "other"}, False),
        ({"subject": "/language:go"}, False),
        ({"is_partial": True}, False),
        ({"is_whole": False}, False),
        ({"has_failed": True}, False),
        ({"files": ["a.py"], "rules": {"R2"}}, False),
        ({"at": day(0)}, False),
        ({"at": day(1), "path": "shard.json"}, False),
        ({"files": ["b.py"]}, False),
        ({"files": []}, False),
        ({"unread": ["./a.py"]}, False),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else None,
)
def test_empty_scan_resolves_only_what_it_surely_looked_for(scan, is_resolved):
    estate = Estate(shop=FILES, blog={"post.py": "x\n"})
    estate.triage("a.py", at=day(1))

    changes = estate.triage(**{"at": day(2)} | scan)

    assert (estate.open(), len(changes.gone)) == (([], 1) if is_resolved else (["a.py"], 0))


def test_path_that_served_two_repositories_does_not_tie_an_empty_report():
    estate = Estate(shop=FILES, blog={"post.py": "x\n"})
    estate.triage("a.py")
    estate.triage("post.py", repo="blog")

    estate.triage(repo=None)

    assert estate.open() == ["a.py", "post.py"]


def test_one_namesake_does_not_make_a_report_speak_for_another_repository():
    estate = Estate(shop=FILES, blog=dict.fromkeys(["p.py", "q.py"], "x\n"))
    estate.triage("a.py")

    estate.triage("p.py", "b.py", repo=None, path="blog.json")

    assert "a.py" in estate.open()


def test_deleted_file_needs_no_reading():
    estate = Estate()
    estate.triage("a.py", "b.py")
    del estate.trees["acme/shop"].files["a.py"]

    estate.triage(files=["c.py"])

    assert estate.open() == ["b.py"]


def test_scan_from_inside_a_folder_leaves_the_rest_alone():
    estate = Estate()
    estate.triage("a.py", "api/views/d.py", "api/views/e.py")

    estate.trees["acme/shop"].files["api/views/e.py"] = b"fixed\n"
    estate.triage("views/d.py", path="api.sarif", is_whole=False)

    assert estate.open() == ["a.py", "api/views/d.py"]


def audit(estate, *vulnerable, packages, **scan):
    met = [Package("PyPI", *pin.split("==")) for pin in packages]
    return estate.triage(*map(dependency, vulnerable), tool="pip-audit", packages=met, **scan)


def test_audit_of_one_requirements_file_leaves_the_others_packages():
    estate = Estate(shop=PINS)
    audit(estate, "flask", packages=["flask==1.0", "six==1.0"])
    audit(estate, "pytest", packages=["pytest==1.0"])
    assert estate.open() == ["flask", "pytest"]

    estate.trees["acme/shop"].files["requirements.txt"] = b"Flask==2.0\nsix==1.0\n"
    audit(estate, packages=["flask==2.0", "six==1.0"], path="later.json")

    assert estate.open() == ["pytest"]


def test_removed_package_is_resolved():
    estate = Estate(shop=PINS)
    audit(estate, "flask", packages=["flask==1.0", "six==1.0"])
    estate.trees["acme/shop"].files["requirements.txt"] = b"six==1.0\n"

    audit(estate, packages=["six==1.0"], path="later.json")

    assert estate.open() == []


def test_clean_version_in_another_manifest_resolves_nothing():
    estate = Estate(shop=PINS | {"docs/requirements.txt": "flask==3.0\n"})
    audit(estate, "flask", packages=["flask==1.0", "six==1.0"])
    before = estate.open()

    audit(estate, packages=["flask==3.0"], path="docs.json")

    assert estate.open() == before != []


def test_npm_audit_of_one_folder_leaves_the_other():
    estate = Estate(shop=dict.fromkeys(["web/package-lock.json", "api/package-lock.json"], "{}"))
    lodash = dependency("lodash", tool="npm-audit", package=Package("npm", "lodash"))
    estate.triage(lodash, tool="npm-audit", path="web.json")

    estate.triage(tool="npm-audit", path="api.json", is_whole=False)
    assert estate.open() == ["lodash"]
    estate.record(estate.report(tool="npm-audit", is_whole=False), complete=True)
    assert estate.open() == []


@pytest.mark.parametrize("subject", ["", "/language:python"])
def test_untied_code_is_resolved_only_at_its_reports_path(subject):
    estate = Estate()
    estate.triage("unknown.py", repo=None, subject=subject)

    estate.triage(repo=None, subject=subject, path="another.json")
    assert estate.open() == ["unknown.py"]
    estate.triage(repo=None, subject=subject)
    assert estate.open() == []


def test_host_is_resolved_by_any_scan_of_that_host():
    estate = Estate()
    where = {"subject": "192.0.2.1", "tool": "probe"}
    plain = {"kind": Kind.HOST, "rule": "ssh", "title": "Old SSH", "severity": Severity.LOW}
    estate.triage(Observation(assets=(Asset("ip", "192.0.2.1"),), **plain, **where), repo=None)

    estate.triage(repo=None, tool="probe", subject="192.0.2.2")
    assert estate.open() == ["ssh"]
    estate.triage(repo=None, path="another.xml", **where)
    assert estate.open() == []


def test_shards_are_united_and_a_plainly_older_report_adds_nothing():
    estate = Estate()
    old = estate.report("a.py", "c.py", at=day(1), path="old")
    shards = (
        estate.report("a.py", at=day(5), path="1"),
        estate.report("b.py", at=day(5.1), path="2"),
    )

    estate.record(*shards, old)
    assert estate.open() == ["a.py", "b.py"]
    assert not estate.record(old).new
    assert estate.open() == ["a.py", "b.py"]


def test_shard_does_not_speak_for_one_that_failed_even_if_declared_complete():
    estate = Estate()
    estate.record(estate.report("a.py", "c.py", path="1"), estate.report("b.py", path="2"))

    failed = estate.report(path="2", has_failed=True)
    estate.record(estate.report("a.py", path="1", is_whole=False), failed, complete=True)

    assert estate.open() == ["a.py", "b.py", "c.py"]


def test_report_from_the_far_future_does_not_outweigh_later_ones():
    estate = Estate()
    estate.triage(at=day(10_000), path="wrong-clock.json")

    estate.triage("a.py", at=day(99))

    assert estate.open() == ["a.py"]


def test_built_in_scan_resolves_only_what_it_would_have_reported():
    tracked = ["app.py", "tests/test_app.py", "tests/test_gone.py", "vendor/six.py"]
    estate = Estate(shop=dict.fromkeys(tracked, "assert x\n") | {"app.py": "x\n"})
    rules = {"app.py": "B101", "tests/test_app.py": "B101", "tests/test_gone.py": "B307"}
    rules |= {"vendor/six.py": "B307", ".venv/lib/site-packages/jwt.py": "B307"}
    seen = [code(path, tool="bandit", rule=rule) for path, rule in rules.items()]
    estate.triage(*seen, tool="bandit", at=day(1))

    shop = Target("acme/shop", None, estate.trees["acme/shop"], named=True)
    estate.record(scan_tree(shop, shop.name, Detectors(shop.tree)))

    assert estate.open() == [".venv/lib/site-packages/jwt.py", "tests/test_app.py", "vendor/six.py"]
    estate.record(estate.report(tool="bandit"), complete=True)
    assert estate.open() == []
