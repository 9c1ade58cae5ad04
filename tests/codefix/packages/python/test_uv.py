import re

from tests.codefix.packages.kit import advisory
from tests.codefix.packages.python.kit import WITH_UV, changed_lines, upgraded, version_of

WORKSPACE = {
    "pyproject.toml": """
        [project]
        name = "shop"
        version = "1.0"
        requires-python = ">=3.9"
        dependencies = ["client"]

        [dependency-groups]
        test = ["six"]
        docs = ["docopt"]

        [tool.uv]
        workspace = { members = ["libs/*"] }
        sources = { client = { workspace = true } }
        """,
    "libs/client/pyproject.toml": """
        [project]
        name = "client"
        dynamic = ["version"]
        dependencies = [
            'requests==2.19.1',  # requests==2.19.1 is what we have
        ]

        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"

        [tool.hatch.version]
        path = "src/client/__init__.py"
        """,
    "libs/client/src/client/__init__.py": '__version__ = "0.3"\n',
}


def releases(lock):
    return set(re.findall(r'name = "(.*)"\nversion = "(.*)"', lock))


def test_workspace_is_raised_through_a_parent_and_then_installed(project_of):
    project = project_of(WORKSPACE)
    project.prepare(WITH_UV, "uv lock -P six==1.15.0", "uv.lock")
    before = project.text("uv.lock")
    summary = upgraded(project, "uv.lock", "urllib3", "1.23", "1.24.2")
    assert "Raised requests from 2.19.1 to 2.20.0" in summary
    assert releases(project.text("uv.lock")) - releases(before) == {
        ("requests", "2.20.0"),
        ("urllib3", "1.24.2"),
    }
    for line in changed_lines(before, project.text("uv.lock")):
        assert re.search("requests|urllib3|version = ", line)
    assert "'requests==2.20.0',  # requests==2.19.1" in project.text("libs/client/pyproject.toml")
    project.prepare(WITH_UV, "uv lock --check")

    imports = "python -c 'import client, six; print(client.__file__)'; ! python -c 'import docopt'"
    ran = project.run(f"{version_of('urllib3')}; {version_of('client')}; {imports}", "libs/client")
    assert ran.status == 0
    assert ran.output.split()[:3] == [
        "1.24.2",
        "0.3",
        "/workspace/libs/client/src/client/__init__.py",
    ]


def test_override_is_added_and_explained_when_no_parent_fits(project_of):
    about = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.10"\n'
    manifest = about + 'dependencies = ["hyper==0.7.0"]\n'
    project = project_of({"pyproject.toml": manifest})
    project.prepare(WITH_UV, "uv lock", "uv.lock")
    summary = upgraded(project, "pyproject.toml", "hyperframe", "3.2.0", "4.0.1")
    assert "No release of what requires hyperframe (h2, hyper) fits" in summary
    override = '\n[tool.uv]\noverride-dependencies = ["hyperframe>=4.0.1"]\n'
    assert project.text("pyproject.toml") == manifest + override
    assert ("hyperframe", "4.0.1") in releases(project.text("uv.lock"))


def test_fix_that_the_projects_python_cannot_have_is_left_to_a_person(project_of):
    about = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.8"\n'
    project = project_of({"pyproject.toml": about + 'dependencies = ["zipp==3.20.0"]\n'})
    project.prepare(WITH_UV, "uv lock", "uv.lock")
    (left,) = project.upgrade(advisory("PyPI", "uv.lock", "zipp", "3.20.0", "3.21.0")).declined
    assert "needs Python 3.9 or later, and uv.lock is for Python >=3.8" in left.reason
    assert left.needs_person


def test_copy_for_a_python_that_has_no_fix_stays_while_the_other_rises(project_of):
    manifest = """
        [project]
        name = "a"
        version = "1"
        requires-python = ">=3.8"
        dependencies = [
            "zipp==3.19.0; python_version < '3.9'",
            "zipp==3.20.0; python_version >= '3.9'",
        ]
        """
    project = project_of({"pyproject.toml": manifest})
    project.prepare(WITH_UV, "uv lock", "uv.lock")
    summary = upgraded(project, "uv.lock", "zipp", "3.20.0", "3.21.0")
    assert "zipp 3.21.0 needs Python 3.9" in summary
    assert releases(project.text("uv.lock")) == {("a", "1"), ("zipp", "3.19.0"), ("zipp", "3.21.0")}
    project.prepare(WITH_UV, "uv lock --check")
