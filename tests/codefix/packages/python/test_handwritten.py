import pytest

from tests.codefix.packages.kit import advisory
from tests.codefix.packages.python.kit import declined, upgraded

ZIPP = ("requirements.txt", "zipp", "3.15.0", "3.19.1")  # the fix needs Python 3.8


@pytest.mark.parametrize(
    ("before", "after"),
    [("==0.103.2", "==0.115.2"), (">=0.100,<0.104", ">=0.115.2,<0.116")],
)
def test_parent_rises_to_its_lowest_release_that_takes_the_fix(project_of, before, after):
    text = "fastapi{}  # the API\nidna==3.6\nstarlette=={}\n"
    project = project_of({"requirements.txt": text.format(before, "0.27.0")})
    summary = upgraded(project, "requirements.txt", "starlette", "0.27.0", "0.40.0")
    assert project.text("requirements.txt") == text.format(after, "0.40.0")
    assert "Raised fastapi from 0.103.2 to 0.115.2" in summary


def test_what_a_fresh_install_gets_besides_is_named(project_of):
    project = project_of({"requirements.txt": "requests==2.24.0\n"})
    summary = upgraded(project, "requirements.txt", "requests", "2.24.0", "2.26.0")
    assert project.text("requirements.txt") == "requests==2.26.0\n"
    for note in ("urllib3 to 1.26.", "Newly needed: charset-normalizer", "needed: chardet"):
        assert note in summary


def test_conflict_that_no_parent_ends_is_declined_and_named(project_of):
    project = project_of({"requirements.txt": "hyper==0.7.0\nhyperframe==3.2.0\n"})
    reason = declined(project, "requirements.txt", "hyperframe", "3.2.0", "4.0.1")
    assert "depends on hyperframe>=3.2,<4.0" in reason


@pytest.mark.parametrize(
    "files",
    [
        {".python-version": "3.7.16\n"},
        {"pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3.7"\n'},
        {"setup.cfg": "[options]\npython_requires = >=3.6\n"},
        {"requirements.txt": 'zipp==3.15.0\nsix==1.16.0; python_version < "3.8"\n'},
        {".python-version": "3.7", "requirements.in": "zipp"},
    ],
)
def test_fix_that_the_projects_python_cannot_have_is_declined(project_of, files):
    project = project_of({"requirements.txt": "zipp==3.15.0\n"} | files)
    assert "zipp 3.19.1 needs Python 3.8" in declined(project, *ZIPP)


def test_python_that_the_base_had_lost_already_holds_nothing_up(project_of):
    files = {"setup.py": "setup(python_requires='>=3.7')"}
    project = project_of(files | {"requirements.txt": "zipp==3.17.0\n"})
    summary = upgraded(project, "requirements.txt", "zipp", "3.17.0", "3.19.1")
    assert "resolve for Python 3.8." in summary


def test_parent_that_needs_a_newer_python_is_not_taken(project_of):
    pins = "requests==2.19.1\nurllib3==1.23\n"  # urllib3 1.26 fits from requests 2.25 on
    project = project_of({"requirements.txt": pins, ".python-version": "2.7"})
    upgraded(project, "requirements.txt", "urllib3", "1.23", "1.26.5")
    assert project.text("requirements.txt") == "requests==2.25.0\nurllib3==1.26.5\n"


def test_parent_that_only_a_newer_python_could_have_is_left_to_a_person(project_of):
    pins = "fastapi==0.103.2\nstarlette==0.27.0\n"  # the last FastAPI for Python 3.7
    project = project_of({"requirements.txt": pins, ".python-version": "3.7"})
    about = advisory("PyPI", "requirements.txt", "starlette", "0.27.0", "0.28.0")
    (left,) = project.upgrade(about).declined
    assert left.needs_person
    assert "Python>=3.8" in left.reason


def test_line_whose_python_has_no_fix_stays_and_keeps_its_finding_open(project_of):
    text = 'zipp==3.15.0; python_version == "3.7"\nzipp==3.17.0; python_version >= "3.8"\n'
    project = project_of({"requirements.txt": text})
    old, new = (advisory("PyPI", *ZIPP[:2], one, "3.19.1") for one in ("3.15.0", "3.17.0"))
    proposal = project.upgrade(old, new)
    assert project.text("requirements.txt") == text.replace("3.17.0", "3.19.1")
    assert proposal.fixed == (new.id,)
    assert [(one.finding_id, one.already_fixed) for one in proposal.declined] == [(old.id, False)]


def test_line_for_another_platform_is_resolved_there(project_of):
    text = 'requests==2.19.1; sys_platform == "win32"\nurllib3==1.23\n'
    project = project_of({"requirements.txt": text})
    upgraded(project, "requirements.txt", "urllib3", "1.23", "1.24.2")
    expected = text.replace("2.19.1", "2.20.0").replace("1.23", "1.24.2")
    assert project.text("requirements.txt") == expected


@pytest.mark.parametrize(
    ("other", "note"),
    [("docopt==0.6.2", "Not checked against docopt 0.6.2"), ("six==1.15.99", "not resolved")],
)
def test_what_could_not_be_resolved_before_is_named_and_holds_nothing_up(project_of, other, note):
    project = project_of({"requirements.txt": f"idna==2.6\n{other}\n"})
    assert note in upgraded(project, "requirements.txt", "idna", "2.6", "2.7")
    assert project.text("requirements.txt") == f"idna==2.7\n{other}\n"
