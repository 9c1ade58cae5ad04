import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codefix.packages.cargo.command import cargo_succeeds, share_downloads
from codefix.packages.cargo.manifest import admits, floor_of, raised
from codefix.packages.catalog import TOOLS, manifests_owning
from tests.codefix.packages.compiled import (
    changed_lines,
    folder_of,
    installs_for,
    refusal,
    through_the_gate,
)
from tests.codefix.packages.kit import Project, advisory

CARGO = TOOLS["cargo"]
LIBRARY = """
    /// ```
    /// assert_eq!(app::double(1), 2);
    /// ```
    pub fn double(n: i32) -> i32 { n * 2 }
    #[test] fn passes() { assert_eq!(digits::Buffer::new().format(7), "7") }
    #[test] fn asserts() { assert_eq!(1, 2) }
    #[test] fn crashes() { "x".parse::<i32>().unwrap(); }
    #[test] #[ignore] fn later() {}
    """


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    return installs_for("cargo", tmp_path_factory)


def package(dependencies, name="app"):
    head = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'
    return f"{head}\n[dependencies]\n{dependencies}\n"


def crate(installs, dependencies, files=()):
    return Project(installs, {"Cargo.toml": package(dependencies), "src/lib.rs": "", **dict(files)})


def locked(project, *precise, then="true"):
    """Each of `precise` is a crate and the old version to hold it at."""
    updates = [f"cargo update {one.replace(' ', ' --precise ')}" for one in precise]
    line = "; ".join(["cargo generate-lockfile", *updates, then])
    project.prepare(manifests_owning(project.tree, "Cargo.toml"), line, "Cargo.lock")
    return project


def versions(project, name):
    with project.workdir(manifests_owning(project.tree, "Cargo.toml")) as workdir:
        return CARGO.versions(workdir, name)


def finding(name, version, *fixed, path="Cargo.lock"):
    return advisory("crates.io", path, name, version, *fixed)


def test_a_workspaces_renamed_dependency_is_upgraded_and_verified(installs):
    root = """
        [workspace]
        members = ["crates/*"]
        resolver = "2"

        [workspace.dependencies]  # "1.0.1" was the first to work
        digits = {package='itoa',   version='1.0.1'}
        """
    files = {
        "Cargo.toml": root,
        "crates/app/Cargo.toml": package('digits.workspace = true\nfnv = "1"'),
        "crates/app/src/lib.rs": LIBRARY,
    }
    older_format = "sed -i 's/^version = 4$/version = 3/' Cargo.lock"
    project = locked(Project(installs, files), "itoa 1.0.1", "fnv 1.0.6", then=older_format)
    base, reported = project.tree.files, finding("itoa", "1.0.1", "1.0.3")

    proposal = project.upgrade(reported)

    assert changed_lines(proposal, "Cargo.toml") == [
        "+digits = {package='itoa',   version='1.0.3'}",
        "-digits = {package='itoa',   version='1.0.1'}",
    ]
    lines = [line for line in changed_lines(proposal, "Cargo.lock") if "checksum" not in line]
    assert lines == ['+version = "1.0.3"', '-version = "1.0.1"']
    verdict, outcomes = through_the_gate(base, installs, proposal, reported)
    assert verdict.verified, verdict.checks
    assert outcomes == {
        "src/lib.rs::passes": "passed",
        "src/lib.rs::asserts": "failed",
        "src/lib.rs::crashes": "error",
        "src/lib.rs::later": "skipped",
        "app::crates/app/src/lib.rs - double": "passed",
    }


def test_each_copy_rises_on_its_own_line_and_no_code_of_the_repository_runs(installs):
    project = crate(installs, 'itoa = "=1.0.1"\nold = { package = "itoa", version = "0.4" }')
    files = locked(project, "itoa@0.4 0.4.5").tree.files
    trap = {".cargo/config.toml": '[build]\nrustc-wrapper = "false"', "build.rs": "broken"}
    project = Project(installs, files | trap)

    proposal = project.upgrade(finding("itoa", "0.4.5", "0.4.7", "1.0.2"))

    assert [line for line in changed_lines(proposal, "Cargo.toml") if line[0] == "+"] == [
        '+itoa = "=1.0.2"',
        '+old = { package = "itoa", version = "0.4.7" }',
    ]
    assert versions(project, "itoa") == ["0.4.7", "1.0.2"]


def test_a_transitive_crate_rises_within_its_range_and_past_an_unpublished_fix(installs):
    project = locked(crate(installs, 'arrayvec = "=0.4.12"'), "nodrop 0.1.12")
    proposal = project.upgrade(finding("nodrop", "0.1.12", "0.1.13"))
    assert [edit.path for edit in proposal.edits] == ["Cargo.lock"]
    assert versions(project, "nodrop") == ["0.1.13"]

    project = locked(crate(installs, 'smallvec = "1"'), "smallvec 1.6.1")
    project.upgrade(finding("smallvec", "1.6.1", "1.6.2"))
    assert versions(project, "smallvec") == ["1.7.0"]


def test_a_crate_out_of_range_rises_through_the_lowest_parent_that_takes_it(installs):
    project = locked(crate(installs, 'csv = "1.1"'), "csv 1.1.6")

    proposal = project.upgrade(finding("itoa", "0.4.8", "1.0.1"))

    assert changed_lines(proposal, "Cargo.toml") == ['+csv = "1.2"', '-csv = "1.1"']
    assert (versions(project, "csv"), versions(project, "itoa")) == (["1.2.0"], ["1.0.1"])
    assert "csv held itoa back, so it rose from 1.1.6 to 1.2.0." in proposal.summary


@pytest.mark.parametrize(("promised", "is_refused"), [("1.56", True), ("1.60", False)])
def test_a_parent_that_needs_a_newer_rust_than_is_promised_is_named(installs, promised, is_refused):
    manifest = package('csv = "1.1"').replace("edition", "rust-version.workspace = true\nedition")
    files = {"Cargo.toml": f'{manifest}[workspace.package]\nrust-version = "{promised}"'}
    project = locked(crate(installs, "", files), "csv 1.1.6")

    proposal = project.upgrade(finding("itoa", "0.4.8", "1.0.1"))

    conflict = "csv 1.2.0 needs Rust 1.60, and Cargo.toml has rust-version 1.56: raise that first"
    assert [one.reason for one in proposal.declined] == [conflict] * is_refused


def test_a_crate_that_an_install_downloaded_is_there_for_the_next(installs):
    project = locked(crate(installs, 'fnv = "=1.0.7"'))
    project.run("true")

    with project.workdir(manifests_owning(project.tree, "Cargo.toml")) as workdir:
        share_downloads(workdir)
        assert cargo_succeeds(workdir, "fetch", "--offline")


def test_a_parent_that_never_takes_the_fix_is_named(installs):
    project = locked(crate(installs, 'kernel32-sys = "0.2"'))
    reason = refusal(project.upgrade(finding("winapi", "0.2.8", "0.3.0")))
    assert "kernel32-sys 0.2.2 holds winapi below 0.3.0" in reason


def test_without_a_lockfile_the_requirement_rises_and_none_is_made(installs):
    targets = '[[bin]]\nname = "tool"\n[[bench]]\nname = "speed"'
    project = crate(
        installs, f'itoa = "0.4"\n{targets}', {"src/bin/tool.rs": "", "benches/speed.rs": ""}
    )

    proposal = project.upgrade(finding("itoa", "0.4.0", "1.0.0", path="Cargo.toml"))

    assert [edit.path for edit in proposal.edits] == ["Cargo.toml"]
    assert 'itoa = "1.0"' in project.text("Cargo.toml")
    assert proposal.majors == ("itoa",)
    assert "itoa v1." in project.run("cargo tree").output
    transitive = finding("ryu", "1.0.0", "1.0.1", path="Cargo.toml")
    assert "without a Cargo.lock" in refusal(project.upgrade(transitive))


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"Cargo.lock": "<<<<<<<"}, "Cargo.lock cannot be read"),
        ({".cargo/config.toml": '[source.own]\ndirectory = "vendor"'}, "cargo vendor"),
    ],
)
def test_what_cannot_be_upgraded_gets_its_reason(installs, files, reason):
    project = crate(installs, 'itoa = "0.4"', files)
    assert reason in refusal(project.upgrade(finding("itoa", "0.4.0", "0.4.1")))


def test_a_workspace_holds_its_members_and_path_dependencies_but_not_what_it_excludes():
    files = {
        "rs/Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nexclude = ["fuzz"]',
        "rs/Cargo.lock": "",
        "rs/crates/a/Cargo.toml": package('b.path = "../../../b"\nc.path = "../../../../c"'),
        "rs/crates/a/sample/Cargo.toml": package(""),
        "rs/fuzz/Cargo.toml": package(""),
        "b/Cargo.toml": package(""),
    }
    found = CARGO.find(folder_of(files, "rs/crates/a"))
    assert found.files == (
        "b/Cargo.toml",
        "rs/Cargo.toml",
        "rs/crates/a/Cargo.toml",
        "rs/Cargo.lock",
    )
    assert found.stubs == ("b/src/lib.rs", "rs/crates/a/src/lib.rs")
    assert CARGO.find(folder_of(files, "rs/fuzz")).root == "rs/fuzz"


@pytest.mark.parametrize(
    ("requirement", "inside", "outside", "target", "expected"),
    [
        ("1", "1.9.0", "2.0.0", "2.0.0", "2"),
        ("^0.4", "0.4.9", "0.5.0", "0.4.7", "^0.4.7"),
        ("0.0.3", "0.0.3", "0.0.4", "0.0.4", "0.0.4"),
        ("~1.2.3", "1.2.9", "1.3.0", "1.3.0+zlib", "~1.3.0"),
        ("= 1.2", "1.2.9", "1.3.0", "1.3.0", "= 1.3"),
        ("1.2.*", "1.2.9", "1.3.0", "1.3.0", "1.3.*"),
        (">=1.2, <=1.4", "1.4.9", "1.1.0", "1.3.1", ">=1.3.1, <=1.4"),
        (">=1.2, <2", "1.9.0", "2.0.0", "2.0.1", "2.0.1"),
    ],
)
def test_a_requirement_keeps_its_style(requirement, inside, outside, target, expected):
    assert admits(requirement, inside)
    assert not admits(requirement, outside)
    assert raised(requirement, target) == expected


def dotted(fewest):
    return st.lists(st.sampled_from("012"), min_size=fewest, max_size=3).map(".".join)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.sampled_from(["", "^", "~", "=", ">="]), dotted(1), dotted(3))
def test_a_raised_requirement_begins_at_its_target(sign, numbers, target):
    requirement = raised(sign + numbers, target)
    assert admits(requirement, target)
    assert floor_of(requirement) == target
