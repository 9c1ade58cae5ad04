import json

import pytest

from codefix.packages.interface import Manifests
from codefix.packages.python.pipfiles import index_lines
from codefix.packages.python.programs import FETCH_UV
from tests.codefix.packages.python.kit import changed_lines, declined, upgraded, version_of

PIPFILE = """\
[packages]
requests = {version = "==2.24.0"}  # for the client
six = "==1.15.0"

[dev-packages]
Typing_Extensions = "==4.0.0"
"""
WITH_PIPENV = Manifests(
    "pipenv",
    ".",
    (),
    fetch=FETCH_UV
    + '"$STORE/bin/uv" pip install -q --link-mode copy --python python3 --target "$STORE/p" pipenv',
)
PIPENV = 'PYTHONPATH="$(dirname "$(command -v uv)")/../p" python3 -m pipenv'


def locked(project, category="default"):
    entries = json.loads(project.text("Pipfile.lock"))[category]
    return {name: entry["version"][2:] for name, entry in entries.items()}


@pytest.mark.slow
def test_lockfile_moves_no_more_than_it_must_and_pipenv_accepts_it(project_of):
    project = project_of({"Pipfile": PIPFILE})
    project.prepare(WITH_PIPENV, f"{PIPENV} lock", "Pipfile.lock")
    text, before = project.text("Pipfile.lock"), locked(project)

    summary = upgraded(project, "Pipfile.lock", "idna", "2.10", "3.7")
    assert "Raised requests from 2.24.0 to 2.26.0" in summary
    assert project.text("Pipfile") == PIPFILE.replace("2.24.0", "2.26.0")
    after = locked(project)
    new = json.loads(project.text("Pipfile.lock"))["default"]["charset-normalizer"]
    assert new["markers"] == "python_full_version >= '3.5.0'"
    del before["chardet"], after["charset-normalizer"]
    assert after == before | {"idna": "3.7", "requests": "2.26.0"}
    assert not any("1.15" in line for line in changed_lines(text, project.text("Pipfile.lock")))
    shown = project.run(f"{version_of('idna')}; {version_of('typing-extensions')}")
    assert shown.output == "3.7\n4.0.0\n"

    assert project.relock("Pipfile", 'six = "==1.15.0"', 'toml = "==0.10.2"') == ["Pipfile.lock"]
    assert locked(project).keys() ^ after.keys() == {"six", "toml", "charset-normalizer"}
    assert locked(project)["urllib3"] == before["urllib3"]
    project.prepare(WITH_PIPENV, f"{PIPENV} verify; {PIPENV} install --deploy --dev")


def small(python):
    lock = {"_meta": {"hash": {"sha256": "stale"}}, "default": {"zipp": {"version": "==3.15.0"}}}
    pipfile = f'[packages]\nzipp = "*"\n[requires]\npython_version = "{python}"\n'
    return {"Pipfile": pipfile, "Pipfile.lock": json.dumps(lock, indent=4)}


def test_fix_must_suit_the_python_that_the_pipfile_requires(project_of):
    about = ("Pipfile.lock", "zipp", "3.15.0", "3.19.1")
    assert "needs Python 3.8" in declined(project_of(small("3.7")), *about)
    upgraded(project := project_of(small("3.8")), *about)
    assert locked(project) == {"zipp": "3.19.1"}
    assert '"stale"' in project.text("Pipfile.lock")


def test_markers_are_those_of_the_new_releases(project_of):
    """Flask 2.1 begins to need importlib-metadata, and so zipp, before Python 3.10."""
    versions = {"click": "8.0.4", "flask": "2.0.3", "itsdangerous": "2.0.1", "jinja2": "3.0.3"}
    versions |= {"markupsafe": "2.0.1", "werkzeug": "2.0.3", "zipp": "3.6.0"}
    old = "python_version >= '3.6'"
    entries = {name: {"version": f"=={one}", "markers": old} for name, one in versions.items()}
    entries["zipp"]["markers"] = "python_version < '3.8'"
    entries["importlib-metadata"] = {"version": "==4.8.3", "markers": "python_version < '3.8'"}
    pipfile = '[packages]\nflask = "*"\n[requires]\npython_version = "3.9"\n'
    lock = json.dumps({"_meta": {"hash": {}}, "default": entries})
    project = project_of({"Pipfile": pipfile, "Pipfile.lock": lock})

    upgraded(project, "Pipfile.lock", "flask", "2.0.3", "2.1.0")

    markers = {
        k: v["markers"] for k, v in json.loads(project.text("Pipfile.lock"))["default"].items()
    }
    assert markers.pop("flask") == "python_version >= '3.7'"
    for name in ("importlib-metadata", "zipp"):
        assert markers.pop(name).startswith("python_full_version < '3.10' and python_version >= ")
    assert set(markers.values()) == {old}


def test_private_index_is_asked_before_pypi():
    sources = [{"name": name, "url": f"https://{name}.example/simple"} for name in ("own", "pypi")]
    assert index_lines(sources)[1] == "--extra-index-url https://own.example/simple"


@pytest.mark.parametrize(
    ("lock", "why"),
    [
        ("{", "not valid JSON"),
        ("[]", "not a lockfile"),
        ('{"_meta": {"a": 1}, "default": {"zipp": {"path": "."}}}', "from a path"),
    ],
)
def test_lockfile_that_cannot_be_upgraded_is_declined(project_of, lock, why):
    project = project_of({"Pipfile": "", "Pipfile.lock": lock})
    assert why in declined(project, "Pipfile.lock", "zipp", "3.15.0", "3.19.1")
