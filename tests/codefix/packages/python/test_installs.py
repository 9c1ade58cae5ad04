import pytest

from codefix.packages.catalog import manifests_above
from codefix.packages.interface import PackageError
from codefix.packages.python.options import needs_of
from tests.codefix.gate.bench import as_bytes
from tests.trees import MemoryTree


def found(files, folder="."):
    tree = MemoryTree({path: as_bytes(text) for path, text in files.items()})
    return [needs_of(one) for one in manifests_above(tree, folder) if one.tool != "npm"]


def test_tests_get_their_packages_and_pytest_while_own_code_stays_in_the_checkout(project_of):
    project = project_of(
        {
            # pytest requires iniconfig, and must get the one under test.
            "setup.py": """
                from setuptools import setup
                raise SystemExit("not to be run")
                setup(name="iniconfig", version="7.1", extras_require={"test": ["six"]},
                      entry_points={"console_scripts": ["hello = iniconfig:hello"]})
                """,
            "requirements.txt": "-e .\n-c limits.txt\n",
            "limits.txt": "six==1.15.0\n",
            "src/iniconfig.py": "def hello(): print(__file__)\n",
            "tests/test_it.py": "def test_it(): pass\n",
        }
    )
    show = (
        "import six, os, importlib.metadata as m, importlib.util as u; "
        'print(six.__version__, m.version("iniconfig"), bool(u.find_spec("pytest")), '
        "os.path.exists(six.__cached__), os.access(six.__file__, os.W_OK))"
    )
    ran = project.run(f"hello; python -c '{show}'")
    assert ran.output == "/workspace/src/iniconfig.py\n1.15.0 7.1 True True False\n"


def test_install_that_fails_says_why(project_of):
    with pytest.raises(PackageError, match=r"no version of six==1\.15\.99"):
        project_of({"requirements.txt": "six==1.15.99\n"}).run("true")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "requirements.txt": "-r base/a.txt\n--index-url https://registry.example/simple\n",
                "base/a.txt": "a==1 \\\n  --hash=sha256:00\n-r ../requirements.txt\n",
                "requirements-dev.txt": "b\n-e ./libs/own[x]  # ours\n",
                "requirements-docs.txt": "sphinx\n",
                "libs/own/setup.cfg": "[options]\ninstall_requires =\n  c\n"
                "[options.extras_require]\nx = d\ny = e\n",
            },
            "a==1 --hash=sha256:00|--index-url https://registry.example/simple|b|c|d",
        ),
        (
            {
                "pyproject.toml": """
                    [project]
                    name = "own"
                    dependencies = ["a"]
                    optional-dependencies = { tests = ["b", "Own[fast]"], fast = ["c"], z = ["x"] }
                    [dependency-groups]
                    dev = [{ include-group = "lint" }]
                    lint = ["d"]
                    docs = ["y"]
                    """
            },
            "a|b|c|d",
        ),
        (
            {
                "pyproject.toml": """
                    [tool.poetry.dependencies]
                    python = "^3.9"
                    a = "^0.2.1"
                    b = { version = "~1.2", extras = ["x"], python = "<3.11" }
                    c = { version = "*", optional = true }
                    [tool.poetry.group.test.dependencies]
                    d = "1.0"
                    """
            },
            "a>=0.2.1,<0.3|b[x]>=1.2,<1.3 ; python_version < '3.11'|d==1.0",
        ),
        (
            {
                "pyproject.toml": """
                    [tool.poetry.dependencies]
                    a = { git = "https://git.example/a", branch = "main", subdirectory = "lib" }
                    b = { version = "^4.1 || ^3.2", python = "<3.8.1 || >=3.12" }
                    """,
                "poetry.lock": """
                    [[package]]
                    name = "a"
                    [package.source]
                    type = "git"
                    url = "https://git.example/a"
                    resolved_reference = "0f0f"
                    subdirectory = "lib"
                    """,
            },
            "a @ git+https://git.example/a@0f0f#subdirectory=lib"
            "|b>=3.2,<5 ; (python_full_version < '3.8.1' or python_version >= '3.12')",
        ),
        (
            {"setup.py": "B = ['a']\nsetup(install_requires=B + ['b', f()], tests_require=['c'])"},
            "a|b|c",
        ),
    ],
)
def test_requirements_are_gathered_without_running_anything(files, expected):
    assert sorted(found(files)[0].requirements) == sorted(expected.split("|"))


def test_project_that_needs_nothing_gets_no_install():
    files = {"setup.py": "setup(name='a')", "test_a.py": "import unittest", "requirements.txt": ""}
    assert found(files) == []


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"pyproject.toml": "[project"}, "pyproject.toml is not valid TOML"),
        ({"requirements.txt": "-r ../../secret.txt"}, "../../secret.txt is absent"),
        ({"requirements.txt": "-e ../other"}, "../other is no project of this repository"),
    ],
)
def test_files_that_cannot_be_installed_are_named(files, problem):
    assert problem in found(files)[0].problem


@pytest.mark.parametrize(
    ("options", "added"),
    [("-v --cov=app", ["pytest-cov"]), ("\n  --cov-report term", ["pytest-cov"]), ("# --cov", [])],
)
def test_coverage_options_bring_their_plug_in(options, added):
    (needs,) = found({"setup.cfg": f"[tool:pytest]\naddopts = {options}\n", "test_it.py": ""})
    assert needs.requirements == added
