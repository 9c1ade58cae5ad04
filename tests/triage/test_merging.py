import random

import pytest
from msgspec.structs import replace

from codefix.campaign.skips import skip_reason
from codefix.packages.goal import UpgradeGoal
from codefix.packages.placing import placed
from cypherfix_core.host_checks import INFORMATIONAL
from cypherfix_core.records.findings import Asset, Kind, Location, Package, Severity, Signal
from cypherfix_core.weaknesses import Weakness
from tests.triage.test_ranking import CVE, OTHER_CVE, code, finding, on_host, ranked, secret
from triage.credentials import credential_of

GHSA, PYSEC = "GHSA-aaaa-bbbb-cccc", "PYSEC-2021-1"
EXPOSED = (Signal.SECRET_EXPOSED,)
SHELL, CWE = Weakness.SHELL_INJECTION, ("CWE-78",)


def advisory(*names, path="requirements.txt", version="1.0", fixed=(), **fields):
    package = Package(fields.pop("ecosystem", "PyPI"), fields.pop("name", "lib"), version, fixed)
    fields = {"repository": "o/r", "rule": (*names, CVE)[0], "kind": Kind.DEPENDENCY} | fields
    location = Location(path) if path else None
    return finding(package=package, advisories=names or (CVE,), location=location, **fields)


def in_image(image, name="libc", cve=CVE, **fields):
    fields = {"ecosystem": "Debian", "kind": Kind.IMAGE, "path": ""} | fields
    return advisory(cve, name=name, assets=(Asset("image", image),), **fields)


def openvas(title, host="a", cves=(CVE,), **fields):
    return on_host(host, cves=cves, tool="openvas", title=title, rule=title, **fields)


def at(url, **fields):
    return finding(Kind.ENDPOINT, tool="zap", assets=(Asset("endpoint", url, url),), **fields)


def unlisted(name):
    return {"repository": None, "assets": (Asset("repository", name),)}


def npm(path, **fields):
    return advisory(path=path, ecosystem="npm", **fields)


SAME = {
    "npm's manifest and lock": [npm("web/package.json"), npm("web/package-lock.json")],
    "Python's project and lock": [advisory(path="pyproject.toml"), advisory(path="uv.lock")],
    "Go's two files": [advisory(path=path, ecosystem="Go") for path in ("go.mod", "go.sum")],
    "no manifest, and one that fits": [advisory(path="", version="v1.0.0"), advisory(path="a.txt")],
    "no manifest, and one at that version": [npm("", version=""), npm("a/yarn.lock")],
    "no manifest and no repository": [advisory(path=p, repository=None) for p in ("", "uv.lock")],
    "an alert with no version": [advisory(path=""), advisory(GHSA, version="")],
    "an unknown rule with the line's CWE": [
        code(weakness=SHELL, cwes=CWE),
        code(weakness="x:y", tool="x", cwes=CWE),
    ],
    "two unknown rules with one CWE": [code(weakness=t, tool=t, cwes=CWE) for t in "xy"],
    "a wider name": [
        code(weakness=Weakness.UNSAFE_YAML),
        code(weakness=Weakness.UNSAFE_DESERIALIZATION, tool="codeql"),
    ],
    "one value, two rules": [secret(1, rule=rule, secret_mark="a") for rule in ("aws", "generic")],
    "a key and a guess at it": [secret(1, rule="AWS", tool="x", secret_mark="a"), secret(1)],
    "a redacted value in two scans": [secret(1, scope=scope) for scope in ("files", "history")],
    "an image's packages": [in_image("shop"), in_image("shop", "ssl", OTHER_CVE, tool="grype")],
    "a product's flaws, and a probe of one": [
        openvas("TWiki < 6.1.0 XSS Vulnerability"),
        openvas("TWiki Cross-Site Request Forgery Vulnerability", "b", (OTHER_CVE,)),
        on_host("a", tool="nuclei"),
    ],
    "a system's updates": [openvas(f"Ubuntu: Security Advisory (USN-{n}-1)") for n in (1, 2)],
    "a check on two hosts": [openvas("The rexec service is running", host, ()) for host in "ab"],
    "a site's backups": [at(f"http://a/x.{end}", cwes=("CWE-530",)) for end in ("bak", "old")],
}
DIFFERENT = {
    "two projects": [npm("a/package.json"), npm("b/package-lock.json")],
    "two lockfiles": [npm("yarn.lock"), npm("package-lock.json")],
    "two packages with one CVE": [advisory(name="a"), advisory(name="b")],
    "namesakes in an SBOM": [npm("bom.json"), advisory(path="bom.json")],
    "no manifest, and two that fit": [advisory(path=path) for path in ("", "a.txt", "b.txt")],
    "no manifest, at another version": [advisory(path="", version="2.0"), advisory()],
    "no manifest, in another ecosystem": [npm(""), advisory()],
    "no manifest, in another repository": [advisory(path="", repository="o/b"), advisory()],
    "unknown projects": [advisory(path="", version=v, repository=None) for v in ("1.1", "2.1")],
    "unlisted repositories' packages": [advisory(**unlisted(name)) for name in "ab"],
    "unlisted repositories' files": [code(**unlisted(name)) for name in "ab"],
    "known weaknesses with one CWE": [code(cwes=CWE), code(weakness=SHELL, tool="x", cwes=CWE)],
    "a CWE on another line": [code(cwes=CWE), code(line=2, weakness="x:y", tool="x", cwes=CWE)],
    "a vague CWE": [code(weakness=t, tool=t, cwes=("CWE-20",)) for t in "xy"],
    "what one scanner tells apart": [code(weakness=w, cwes=CWE) for w in (SHELL, "bandit:B607")],
    "two values on a line": [secret(1, secret_mark=mark) for mark in "ab"],
    "two kinds on a line": [secret(1, rule=rule, tool=rule) for rule in ("aws", "slack")],
    "two redacted values": [secret(1), secret(1, secret_mark="#1")],
    "two images": [in_image("shop"), in_image("mail")],
    "one vendor's products": [openvas(f"Apache {p} RCE Vulnerability") for p in ("Solr", "Tika")],
    "two hosts' updates": [openvas("Debian: Security Advisory (DSA-1)", host) for host in "ab"],
    "two injections": [at(f"http://a/{path}", weakness=Weakness.XSS) for path in "xy"],
}


@pytest.mark.parametrize("findings", SAME.values(), ids=SAME)
def test_one_problem_is_one_remediation(findings):
    assert [len(each.finding_ids) for each in ranked(*findings)] == [len(findings)]
    assert ranked(*findings) == ranked(*reversed(findings))


@pytest.mark.parametrize("findings", DIFFERENT.values(), ids=DIFFERENT)
def test_different_problems_are_never_merged(findings):
    assert len(ranked(*findings)) == len(findings)


def three_names():
    assumed = {"severity": Severity.MEDIUM, "severity_assumed": True}
    return [
        advisory(PYSEC, path="", tool="pip-audit", fixed=("1.2",), **assumed),
        advisory(GHSA, PYSEC, tool="osv-scanner", version="v1.0", **assumed),
        advisory(GHSA, CVE, tool="grype"),
        advisory(CVE, tool="trivy"),
    ]


def test_an_advisory_under_three_names_counts_once_with_its_stated_severity_and_its_fix():
    (one,) = ranked(*three_names())
    assert one.title == "Upgrade lib 1.0 to 1.2 in requirements.txt"
    assert one.description == f"lib 1.0 is affected by 1 advisory: {CVE}."
    assert (one.severity, one.cves) == (Severity.LOW, (CVE,))
    assert "No fixed version" not in one.solution
    assert "\n\n" not in one.evidence
    assert all(report.tool in one.evidence for report in three_names())


def test_a_stated_severity_says_nothing_of_another_advisory():
    other = advisory(OTHER_CVE, severity=Severity.MEDIUM, severity_assumed=True)
    (one,) = ranked(advisory(), other)
    assert one.severity is Severity.MEDIUM


def test_a_bulletin_does_not_make_two_cves_one():
    proof = on_host("a", signals=(Signal.CONFIRMED_EXPLOIT,))
    spared = advisory(OTHER_CVE, "DSA-1", name="other")
    lifted = {r.cves: r.is_exploited for r in ranked(proof, advisory(CVE, "DSA-1"), spared)}
    assert lifted == {(CVE,): True, (OTHER_CVE,): False}


def test_an_exploited_cve_lifts_a_dependency_known_only_by_an_alias():
    proof = on_host("a", signals=(Signal.CONFIRMED_EXPLOIT,))
    elsewhere = advisory(PYSEC, repository="o/other")
    (lifted,) = (r for r in ranked(proof, elsewhere, *three_names()) if r.repository == "o/other")
    assert lifted.points[0].reason.endswith(f"linked by {CVE})")


def test_an_upgrade_learns_the_manifest_and_the_fix_from_any_report():
    findings = placed(three_names())
    goal = UpgradeGoal(findings, "PyPI", ["1.0"])
    assert {one.location.path for one in findings} == {"requirements.txt"}
    assert [one.affects("1.2") for one in goal.advisories.values()] == [False] * 4


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (npm("package-lock.json"), npm("package.json", tool="dependabot")),
        (npm(""), npm("yarn.lock", tool="trivy")),
        (advisory(PYSEC), advisory(OTHER_CVE, path="", tool="trivy")),
        (code(weakness=SHELL, cwes=CWE), code(weakness="a:b", tool="a", cwes=CWE)),
        (secret(1, "", rule="aws-access-token"), secret(1, "", rule="AWS", tool="trufflehog")),
        (in_image("shop"), in_image("shop", "ssl", OTHER_CVE)),
    ],
)
def test_an_id_stays_when_another_report_is_added(first, later):
    assert [one.id for one in ranked(first, later)] == [ranked(first)[0].id]


def reports_of_one_problem(chance, repository, folder, name):
    """What up to three scanners might say of a package, and of a line."""
    names = [f"{prefix}-{name}" for prefix in ("CVE", "GHSA", "PYSEC")]
    for tool in chance.sample("xyz", chance.randint(1, 3)):
        common = {"tool": tool, "repository": repository}
        path = folder + chance.choice(["pyproject.toml", "uv.lock"])
        spelled = {"name": chance.choice([name, name.upper()]), "path": path}
        yield "package", advisory(*chance.sample(names, chance.randint(1, 2)), **spelled, **common)
        weakness = f"{tool}:{name}"
        yield "line", code(f"{folder}a.py", 1, weakness, cwes=(f"CWE-{ord(name)}",), **common)
        yield "secret", secret(1, secret_mark=folder + name, **common)


@pytest.mark.parametrize("seed", range(12))
def test_remediations_are_the_true_problems_in_any_order(seed):
    chance = random.Random(seed)
    places = [(r, f, n) for r in ("o/a", "o/b", None) for f in ("", "api/") for n in "abc"]
    problems, findings = {}, []
    for place in chance.sample(places, 8):
        for kind, report in reports_of_one_problem(chance, *place):
            problems.setdefault((kind, place), set()).add(report.id)
            findings.append(report)
    remediations = ranked(*findings)
    assert sorted(sorted(one.finding_ids) for one in remediations) == sorted(
        map(sorted, problems.values())
    )
    assert ranked(*chance.sample(findings, len(findings))) == remediations


def test_an_image_is_one_update_that_counts_what_has_no_fix():
    (one,) = ranked(
        in_image("shop", fixed=("2",)),
        in_image("shop", tool="grype"),
        in_image("shop", "ssl", OTHER_CVE),
    )
    assert one.title == "Update the base image of shop (2 advisories, 1 without a fix)"
    assert "RUN apt-get update" in one.solution
    assert f"No fix is reported for {OTHER_CVE}." in one.solution


def test_a_malicious_package_is_removed_and_not_upgraded():
    (one,) = ranked(advisory("MAL-2024-1", severity_assumed=True), advisory(fixed=("2.0",)))
    assert one.title == "Remove the malicious package lib 1.0 in requirements.txt"
    assert (one.severity, "rotate every credential" in one.solution) == (Severity.CRITICAL, True)


def test_a_host_is_told_what_to_upgrade_and_where():
    flaw = openvas("TWiki < 6.1.0 XSS Vulnerability", solution="Update to 6.1.0.")
    (one,) = ranked(replace(flaw, assets=(Asset("host", "a", port=80),)))
    assert one.title == "Upgrade TWiki on a"
    assert one.solution.startswith("1. Upgrade TWiki on a (port 80) to")
    assert "\n2. Update to 6.1.0.\n3. Restart" in one.solution


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        ("aws-access-token", "AWS access key"),
        ("AWSSessionKey", "AWS access key"),
        ("GitHubOauth2", "GitHub credential"),
        ("NpmToken", "Package registry token"),
        ("PrivateKey", "Private key"),
        ("MongoDB", "Database password"),
        ("secrets.github.detected-stripe-api-key", "Stripe key"),
        ("generic-api-key", None),
        ("flaws", None),
    ],
)
def test_a_secret_has_the_steps_of_its_kind(rule, name):
    (one,) = ranked(secret(1, rule=rule, signals=EXPOSED, weakness=Weakness.HARDCODED_SECRET))
    assert one.title == f"{name or 'Hard-coded secret'} in a.py"
    assert (credential_of(rule).rotate if name else "revoke this one") in one.solution


def setting(asset, **fields):
    return finding(Kind.CONFIGURATION, assets=(asset,), **fields)


WEB = Asset("host", "a", "https://a")
FOR_A_PERSON = {
    "rotated": secret(1, signals=EXPOSED),
    "base image": in_image("shop"),
    "installed in an image": in_image("shop", kind=Kind.DEPENDENCY),
    "malicious": advisory("MAL-2024-1"),
    "to a host": openvas("TWiki XSS Vulnerability"),
    "host, not to code": setting(Asset("host", "a", port=22)),
    "a host runs": on_host("a", Kind.TECHNOLOGY, package=Package("", "nginx")),
    "to a cluster": setting(Asset("resource", "default/Deployment/shop")),
    "nothing to fix": setting(WEB, weakness=INFORMATIONAL),
}


@pytest.mark.parametrize("repository", ["o/r", None])
@pytest.mark.parametrize("reason", FOR_A_PERSON)
def test_no_model_is_spent_on_what_code_cannot_fix(reason, repository):
    (one,) = ranked(replace(FOR_A_PERSON[reason], repository=repository))
    said = skip_reason(one, ["o/r"], has_model=True)
    assert said.startswith("needs a person")
    assert reason in said


@pytest.mark.parametrize("fixable", [code(), advisory(), setting(WEB), at("http://a/x")])
def test_what_code_can_fix_gets_a_session(fixable):
    (one,) = ranked(replace(fixable, repository="o/r"))
    assert skip_reason(one, ["o/r"], has_model=True) is None
