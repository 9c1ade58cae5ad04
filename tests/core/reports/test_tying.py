import pytest

from cypherfix_core.records.findings import Location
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
        "2 findings tied to no repository (name one with --repo): common.py, other.py",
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
