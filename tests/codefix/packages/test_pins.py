import codecs
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codefix.packages.catalog import manifests_owning
from codefix.packages.interface import PackageError, Workdir
from codefix.packages.upgrading import propose_upgrade
from cypherfix_core.records.changes import Origin
from cypherfix_core.records.findings import Finding, Kind, Location, Package, Severity
from tests.codefix.gate.bench import write_files
from tests.trees import MemoryTree


def advisory(name, fixes, *, package="Django", version="", path="requirements.txt", aliases=()):
    return Finding(
        id=name,
        kind=Kind.DEPENDENCY,
        tool="pip-audit",
        scope="",
        rule=name,
        title=name,
        severity=Severity.HIGH,
        location=Location(path),
        package=Package("PyPI", package, version, tuple(fixes.split())),
        advisories=aliases,
    )


def no_sandbox():
    raise PackageError("there is no sandbox")


def propose(findings, tree):
    @contextmanager
    def site_without_sandbox(manifests):
        with tempfile.TemporaryDirectory() as folder:
            write_files(Path(folder), tree.files)
            yield Workdir(Path(folder), manifests, None, no_sandbox)

    return propose_upgrade(findings, tree, site_without_sandbox)


def upgrade(manifest, *fix_lists, **details):
    findings = [advisory(f"A{n}", fixes, **details) for n, fixes in enumerate(fix_lists)]
    return propose(findings, MemoryTree({"requirements.txt": manifest}))


@pytest.mark.parametrize(
    ("pin", "fix_lists", "expected"),
    [
        ("2.2", ["2.2.25 3.1.14 3.2.10", "2.2.9 3.0.1"], "2.2.25"),
        ("2.2", ["2.2.25 3.1.14 3.2.10", "3.1.2"], "3.1.14"),
        ("3.0.5", ["3.2.10 2.2.25 3.1.14", "3.0.7"], "3.1.14"),
        ("2.2", ["2.2.25 3.1.14 3.2.10", "3.2.1"], "3.2.10"),
        ("3.13", ["4.2b1 5.1"], "5.1"),
        ("3.13", ["5.2b1", "5.4"], "5.4"),
        ("3.13", ["5.2b1", "5.1"], "5.2b1"),
        ("1.9", ["1.10 0123abc"], "1.10"),
    ],
)
def test_pin_goes_to_the_lowest_version_that_clears_every_advisory(pin, fix_lists, expected):
    proposal = upgrade(f"django=={pin}\n", *fix_lists)
    assert proposal.edits[0].after == f"django=={expected}\n".encode()
    assert (proposal.origin, len(proposal.fixed)) == (Origin.UPGRADE, len(fix_lists))


def test_advisory_that_the_pin_already_clears_does_not_come_back():
    proposal = upgrade("django==2.2.25\n", "2.2.25 3.1.14", "3.1.2")
    assert proposal.edits[0].after == b"django==3.1.14\n"
    assert [one.already_fixed for one in proposal.declined] == [True]


LINES = st.sets(st.integers(0, 3), min_size=1)
ADVISORIES = LINES.flatmap(
    lambda lines: st.fixed_dictionaries(dict.fromkeys(lines, st.integers(1, 4)))
)


@given(st.lists(ADVISORIES, min_size=1, max_size=4))
def test_result_is_the_first_release_that_no_advisory_affects(advisories):
    def is_affected(line, patch, fixes):
        return patch < fixes[line] if line in fixes else line < max(fixes)

    releases = ((line, patch) for line in range(4) for patch in range(5))
    line, patch = next(r for r in releases if not any(is_affected(*r, one) for one in advisories))
    fix_lists = [" ".join(f"1.{a}.{b}" for a, b in one.items()) for one in advisories]
    assert (
        upgrade("django==1.0.0", *fix_lists).edits[0].after.decode() == f"django==1.{line}.{patch}"
    )


@pytest.mark.parametrize(
    "manifest",
    [
        "# py-yaml==1.0\r\npy-yaml-extra==1.0\r\nPy_YAML[c] == @ ; os_name != '1.0'  # 1.0\r\n",
        "\ufeffpy.yaml==@",
        "py-yaml \\\n  ==@\n-r other.txt\npy-yaml===@\n",
        "py-yaml>=@,<3\n",
        "py-yaml~=@\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_only_the_version_changes(manifest, encoding):
    def saved(version):
        mark = codecs.BOM_UTF16_LE if encoding != "utf-8" and manifest[0] != "\ufeff" else b""
        return mark + manifest.replace("@", version).encode(encoding)

    assert upgrade(saved("1.0"), "1.2", package="py-yaml").edits[0].after == saved("1.2")


def test_edit_without_a_sandbox_says_that_it_was_not_resolved():
    assert "were not resolved" in upgrade("django==2.2\n", "2.2.1").summary


def test_summary_names_a_major_upgrade():
    major, minor = (upgrade("django==2.2\n", fix) for fix in ("3.0.1", "2.2.1"))

    assert (major.majors, minor.majors) == (("django",), ())
    assert "major upgrade" in major.summary
    assert "major upgrade" not in minor.summary


def test_advisory_without_a_fix_stays_open_while_the_rest_are_fixed():
    proposal = upgrade("django==2.2\n", "2.2.1", "", "2.1.9", version="2.2")
    assert proposal.fixed == ("A0",)
    assert [(one.finding_id, one.already_fixed) for one in proposal.declined] == [
        ("A1", False),
        ("A2", False),
    ]


def test_fix_is_taken_from_another_report_of_the_same_advisory():
    findings = [advisory("a", "", aliases=("CVE-1",)), advisory("b", "2.3", aliases=("CVE-1",))]
    assert propose(findings, MemoryTree({"requirements.txt": "django==2.2"})).fixed == ("a", "b")


def test_pin_that_is_high_enough_gives_no_edit():
    proposal = upgrade("django==4.0\n", "2.2.25 3.1.14", version="2.2")
    assert proposal.edits == ()
    assert proposal.declined[0].already_fixed


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (">=2,<3", ">=3.0.1,<4"),
        (">=2.2, <2.3.0", ">=3.0.1, <3.1.0"),
        (">2,<=2.9,!=2.5", ">=3.0.1,<=3.0.1,!=2.5"),
        ("~=2.2", "~=3.0,>=3.0.1"),
        ("~=2.2,>=2.2.1", "~=3.0,>=3.0.1"),
        ("==2.*", "==3.*,>=3.0.1"),
    ],
)
def test_range_keeps_its_style_and_a_limit_that_moves_is_named(before, after):
    proposal = upgrade(f"django{before}\n", "3.0.1")
    assert proposal.edits[0].after.decode() == f"django{after}\n"
    assert (f"held Django to `{before}`" in proposal.summary) == ("<" in before)


@pytest.mark.parametrize(
    ("manifest", "why"),
    [
        ("django @ file:///django.zip\n", "from an address"),
        ("django>=2,!=3.0.1\n", "rules out"),
        ("django=2.2\n", "not a valid requirement"),
        (codecs.BOM_UTF16_LE + b"d", "not valid utf-16"),
    ],
)
def test_requirement_that_cannot_be_raised_is_declined(manifest, why):
    proposal = upgrade(manifest, "3.0.1")
    assert proposal.edits == ()
    assert why in proposal.declined[0].reason


def test_pip_keeps_only_requirements_files():
    paths = ["requirements-dev.txt", "a/requirements/base.txt", "Pipfile.lock", "notes.txt"]
    tree = MemoryTree(dict.fromkeys(paths, ""))
    assert [bool(manifests_owning(tree, path)) for path in paths] == [True, True, False, False]


@pytest.mark.parametrize(
    ("path", "manifest"),
    [
        (
            "pyproject.toml",
            '[project]\r\n# "django>=2.2"\r\ndependencies = ["Django[a] (>=@);os_name==\\"nt\\""]',
        ),
        ("pyproject.toml", "[dependency-groups]\ndev = ['django==@', 'my-django==2.2']\n"),
        ("pyproject.toml", '[tool.poetry.dependencies]\nDjango = "^@"\n[other]\ndjango = "2.2"\n'),
        ("pyproject.toml", '[tool.poetry.group.a.dependencies]\ndjango = {version = "~@"}\n'),
        ("pyproject.toml", '[tool.poetry.dependencies.django]\nversion = "@"\n'),
        ("pyproject.toml", '[tool.poetry.dependencies]\ndjango = [\n  {version = ">=@"},\n]\n'),
        ("setup.cfg", "[options]\ninstall_requires =\n    django >= @  # why\n"),
        ("setup.py", "setup(install_requires=['django>=@,<4'])\n"),
    ],
)
def test_project_without_a_lockfile_changes_only_in_the_version(path, manifest):
    tree = MemoryTree({path: manifest.replace("@", "2.2")})
    proposal = propose([advisory("a", "3.1", path=path)], tree)
    assert proposal.edits[0].after.decode() == manifest.replace("@", "3.1")


def test_cap_of_the_project_rises_with_a_pin_in_an_included_file():
    files = {
        "requirements.txt": "-c constraints.txt\n-e libs/own\n",
        "constraints.txt": "django==2.2\n",
        "setup.cfg": "[options]\ninstall_requires = django>=2,<3\n",
        "libs/own/setup.py": "setup(install_requires=['django<3'])",
    }
    proposal = propose([advisory("a", "3.0.1", path="constraints.txt")], MemoryTree(files))
    assert {edit.path for edit in proposal.edits} == files.keys() - {"requirements.txt"}


def test_pins_that_are_installed_together_rise_and_a_range_beside_them_stays():
    files = {
        "requirements.txt": "-r deps/base.txt\n",
        "deps/base.txt": "django\n-c limits.txt\n",
        "deps/limits.txt": "django==2.2\n",
        "requirements-dev.txt": "django==2.2\n",
        "setup.py": "setup(install_requires=['django>=2'])",
        "requirements-old.txt": "django==1.11\n",
    }
    proposal = propose([advisory("a", "2.2.1")], MemoryTree(files))
    assert {edit.path for edit in proposal.edits} == {"deps/limits.txt", "requirements-dev.txt"}
