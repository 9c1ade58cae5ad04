import pytest

from cypherfix_core.records.findings import Asset, Kind, Location, Package
from cypherfix_core.reports.interface import Observation, Reading, Target
from cypherfix_core.reports.normalising import make_report
from cypherfix_core.reports.tying import tie
from tests.core.reports.package_samples import (
    GHSA,
    grype,
    match,
    npm_audit,
    npm_package,
    osv,
    package_lock,
    trivy,
    trivy_result,
    vulnerability,
)
from tests.core.reports.samples import (
    at,
    audited,
    bandit,
    bandit_result,
    pip_audit,
    read,
    result,
    run,
    sarif,
    target,
)
from tests.samples import rank

IMAGE = {"name": "shop:1", "type": "container_image"}
SHOP = target({"shop.py": "", "common.py": "", "requirements.txt": "jinja2==2.10\nsix==1.0\n"})
BLOG = target(
    {"blog.py": "", "common.py": "", "requirements.txt": "jinja2==3.0\nsix==1.0\n"}, "acme/blog"
)


def test_finding_is_tied_only_when_one_repository_fits(tmp_path):
    results = [bandit_result(f"{name}.py") for name in ("shop", "blog", "common", "other")]
    report = read(tmp_path, bandit(*results), SHOP, BLOG)
    assert {f.location.path: f.repository for f in report.findings} == {
        "shop.py": "acme/shop",
        "blog.py": "acme/blog",
        "common.py": None,
        "other.py": None,
    }
    assert report.notes == (
        "2 findings tied to no repository (name one with --repo): common.py and other.py",
    )


def test_named_repository_keeps_findings_in_files_that_are_gone(tmp_path):
    report = read(tmp_path, bandit(bandit_result("./gone.py")), target({}, named=True))
    (finding,) = report.findings
    assert finding.repository == "acme/shop"
    assert finding.location == Location("gone.py", 1, 1, "eval(text)")
    assert report.notes == ("1 finding in files that the repository does not have: gone.py",)


def test_file_outside_the_repository_is_not_given_its_namesake(tmp_path):
    content = bandit(bandit_result("shop.py"), bandit_result("../common.py"))
    report = read(tmp_path, content, target(SHOP.tree.files, named=True))
    assert [f.location and f.location.path for f in report.findings] == [None, "shop.py"]


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        ("https://forge.example/Acme/Blog.git", "acme/blog"),
        ("git@forge.example:acme/shop", "acme/shop"),
        ("https://forge.example/someone/else", None),
    ],
)
def test_provenance_chooses_among_repositories(tmp_path, url, repository):
    results = [result(locations=at(path)) for path in ("common.py", "shop.py")]
    content = sarif(run(*results, versionControlProvenance=[{"repositoryUri": url}]))
    assert {f.repository for f in read(tmp_path, content, SHOP, BLOG).findings} == {repository}


def test_provenance_does_not_rule_out_a_local_clone(tmp_path):
    provenance = [{"repositoryUri": "https://forge.example/acme/shop"}]
    content = sarif(run(result(), versionControlProvenance=provenance))
    (finding,) = read(tmp_path, content, target({"app.py": ""}, "/srv/clone")).findings
    assert finding.repository == "/srv/clone"


def test_package_is_tied_to_the_one_repository_that_pins_its_version(tmp_path):
    content = pip_audit(audited(), audited("six", "1.0"), audited("idna", "2.0"))
    report = read(tmp_path, content, SHOP, BLOG)
    tied = {finding.package.name: finding.repository for finding in report.findings}
    assert tied == {"jinja2": "acme/shop", "six": None, "idna": None}


def test_package_has_a_finding_in_each_manifest_that_pins_it(tmp_path):
    files = {
        "requirements.txt": "# web\r\n-r base.txt\r\nJinja2[i18n] == 2.10.0 \\\r\n  --hash=x\r\n",
        "requirements/prod.txt": "jinja2==2.10 ; os_name == 'posix'  # old\n".encode("utf-16"),
        "docs/requirements-docs.txt": "jinja2==3.1\njinja2-time==2.10\n",
        "dev-requirements.txt": "jinja2>=2\n",
        ".venv/x/requirements.txt": "jinja2==2.10\n",
        "notes.txt": "jinja2==2.10\n",
    }
    findings = read(tmp_path, pip_audit(audited()), target(files)).findings
    assert [str(f.location) for f in findings] == ["requirements.txt:3", "requirements/prod.txt:1"]
    assert findings[0].location.code == "Jinja2[i18n] == 2.10.0 \\"
    assert findings[0].id != findings[1].id


@pytest.mark.parametrize(
    ("line", "place"),
    [("jinja2>=2", "requirements.txt:1"), ("jinja2==2.9", "requirements.txt:1"), ("flask", "None")],
)
def test_named_repository_takes_the_nearest_requirement_or_none(tmp_path, line, place):
    repository = target({"requirements.txt": line}, named=True)
    (finding,) = read(tmp_path, pip_audit(audited()), repository).findings
    assert (finding.repository, str(finding.location)) == ("acme/shop", place)


class Unopened:
    """A tree that would have to be fetched."""

    @property
    def paths(self):
        raise AssertionError("the tree was opened")


def placed(report):
    return [(f.repository, str(f.location), f.package.name) for f in report.findings]


@pytest.mark.parametrize(
    "content",
    [
        pip_audit(audited()),
        trivy(trivy_result(vulnerability()), name="/home/ci/work/api"),
        trivy(trivy_result(vulnerability()), name="api"),
        trivy(trivy_result(vulnerability()), name="api/requirements.txt"),
        trivy(trivy_result(vulnerability(), target="Python", type="python-pkg"), **IMAGE),
        grype(match(path="/api/requirements.txt")),
        grype(match(path="/.venv/lib/site-packages/Jinja2-2.10.dist-info/METADATA")),
        grype(match(path="/app/requirements.txt"), type="image", target={"userInput": "shop:1"}),
        osv({"id": "PYSEC-2019-217"}, path="/github/workspace/api/requirements.txt"),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_every_scanner_gives_a_python_package_the_same_manifest(tmp_path, content, named):
    files = {"api/requirements.txt": "six\nJinja2==2.10\n", "docs/requirements.txt": "jinja2==3\n"}
    others = [target({"api/requirements.txt": "jinja2==3.0\n"}, "acme/blog")] * (not named)
    report = read(tmp_path, content, target(files, named=named), *others)
    assert placed(report) == [("acme/shop", "api/requirements.txt:2", "jinja2")]
    assert report.findings[0].package.ecosystem == "PyPI"


@pytest.mark.parametrize(
    "content",
    [
        npm_audit(npm_package()),
        trivy(trivy_result(vulnerability("qs", "6.5.1"), target="package-lock.json", type="npm")),
        grype(match("qs", "6.5.1", "npm", "/package.json")),
        grype(match("qs", "6.5.1", "npm", "/node_modules/a/node_modules/qs/package.json")),
        osv({"id": GHSA}, package=("qs", "6.5.1", "npm"), path="/work/package-lock.json"),
    ],
)
def test_every_scanner_gives_an_npm_package_the_same_lockfile_and_version(tmp_path, content):
    lock = package_lock(("qs", "6.9.0"), ("a/node_modules/qs", "6.5.1"))
    shop = target({"package.json": "{}", "package-lock.json": lock})
    blog = target(
        {"package.json": "", "package-lock.json": package_lock(("qs", "7.0.0"))}, "a/blog"
    )
    report = read(tmp_path, content, shop, blog)
    assert placed(report) == [("acme/shop", "package-lock.json:7", "qs")]
    assert report.findings[0].package.version == "6.5.1"


def test_npm_audit_has_a_finding_for_each_vulnerable_version(tmp_path):
    lock = package_lock(
        ("qs", "6.4.0"), ("a/node_modules/qs", "6.5.1"), ("b/node_modules/qs", "6.4.0")
    )
    report = read(tmp_path, npm_audit(npm_package()), target({"package-lock.json": lock}))
    assert [f.package.version for f in report.findings] == ["6.4.0", "6.5.1"]


def test_audit_belongs_to_the_one_repository_that_pins_all_of_it(tmp_path):
    report = read(tmp_path, pip_audit(audited(), audited("six", "1.0")), SHOP, BLOG)
    assert {finding.repository for finding in report.findings} == {"acme/shop"}


def test_package_of_an_images_base_is_not_laid_on_the_repositorys_manifest(tmp_path):
    found = trivy_result(vulnerability("six", "0.9"), target="Python", type="python-pkg")
    report = read(tmp_path, trivy(found, **IMAGE), target(SHOP.tree.files, named=True))
    assert placed(report) == [("acme/shop", "None", "six")]


def test_untied_manifest_is_named_without_the_checkouts_folder(tmp_path):
    report = read(tmp_path, trivy(trivy_result(vulnerability()), name="/builds/1234/shop"))
    assert placed(report) == [(None, "requirements.txt", "jinja2")]


@pytest.mark.parametrize(("named", "repository"), [(True, "acme/shop"), (False, None)])
@pytest.mark.parametrize(("kind", "package"), [("host", None), ("image", Package("", "zlib"))])
def test_host_or_image_is_tied_only_when_named_and_opens_no_tree(kind, package, named, repository):
    seen = Observation(
        kind=Kind(kind), tool="t", rule="r", title="", severity=None, package=package
    )
    (tied,) = tie([seen], [Target("acme/shop", "acme/shop", Unopened(), named)], set())
    assert tied.repository == repository


def test_origin_opens_no_other_repository(tmp_path):
    others = [Target(f"acme/{n}", f"acme/{n}", Unopened(), False) for n in range(300)]
    metadata = {"RepoURL": "https://forge.example/acme/blog.git"}
    content = trivy(trivy_result(vulnerability()), Metadata=metadata)
    assert placed(read(tmp_path, content, *others, SHOP, BLOG))[0][0] == "acme/blog"


@pytest.mark.parametrize(
    ("content", "files", "folders"),
    [
        (grype(target="api"), None, {"api"}),
        (grype(type="file", target="./api/requirements.txt"), {"api/requirements.txt"}, set()),
        (trivy(trivy_result(), name="api"), {"api/requirements.txt"}, set()),
        (trivy(trivy_result(), name="checkout"), {"requirements.txt"}, set()),
    ],
)
def test_clean_scan_covers_only_the_part_that_was_scanned(tmp_path, content, files, folders):
    repository = target({"requirements.txt": "", "api/requirements.txt": ""}, named=True)
    coverage = read(tmp_path, content, repository).coverage[0]
    assert (coverage.files, coverage.folders) == (files, folders)


def test_same_file_of_two_unlisted_repositories_is_two_remediations(tmp_path):
    origins = ([{"repositoryUri": f"https://forge.test/acme/{name}"}] for name in ("a", "b"))
    log = sarif(*(run(result(), versionControlProvenance=origin) for origin in origins))
    remediations = rank("project", read(tmp_path, log).findings)
    assert sorted(one.assets[0].name for one in remediations) == ["acme/a", "acme/b"]


def test_what_was_seen_on_a_host_is_not_said_to_lack_a_repository():
    fields = {"tool": "probe", "rule": "R", "title": "Open port", "severity": None}
    seen = Observation(kind=Kind.HOST, assets=(Asset("host", "shop.example"),), **fields)
    assert make_report("scan", "probe", "", Reading(1, [seen]), []).notes == ()


def test_decomposed_accents_change_no_id_or_path(tmp_path):
    spellings = (bandit(bandit_result(f"{e}.py", code=f"eval('{e}')")) for e in ("é", "e\u0301"))
    (one,), (other,) = (read(tmp_path, report).findings for report in spellings)
    assert (one.id, one.location.path) == (other.id, other.location.path)
