import json

from tests.codefix.agent.scenes import Scene
from tests.repositories import blob, make_repository


def trivy(target, kind, advisory, *aliases, **fields):
    package = {"PkgName": "MarkupSafe", "InstalledVersion": "2.0.1"}
    entry = {"VulnerabilityID": advisory, "VendorIDs": aliases} | package | fields
    return {"Target": target, "Class": "lang-pkgs", "Type": kind, "Vulnerabilities": [entry]}


def test_one_upgrade_clears_an_advisory_that_reports_name_differently(
    user, tmp_path, monkeypatch, bubblewrap
):
    repository = make_repository(tmp_path / "shop", {"requirements.txt": "markupsafe==2.0.1\n"})
    results = [
        trivy("requirements.txt", "pip", "CVE-2021-0001"),
        trivy("requirements.txt", "pip", "GHSA-aaaa-bbbb-cccc", "CVE-2021-0001"),
        trivy("Python", "python-pkg", "GHSA-aaaa-bbbb-cccc", FixedVersion="2.1.5"),
    ]
    document = {"SchemaVersion": 2, "ArtifactName": ".", "ArtifactType": "filesystem"}
    (report := tmp_path / "trivy.json").write_text(json.dumps(document | {"Results": results}))

    with Scene(user, repository, [], monkeypatch, reports=[report]) as scene:
        fix = scene.fix(sandbox=bubblewrap)

    assert blob(repository, fix.branch, "requirements.txt") == b"markupsafe==2.1.5\n"
    assert {check.name: check.result for check in fix.verdict.checks}["rescan"] == "passed"
    assert scene.seen == []
