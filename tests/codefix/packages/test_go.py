import pytest

from codefix.gate.interface import Candidate
from codefix.gate.verdict import judge
from codefix.packages.catalog import TOOLS, manifests_owning
from codefix.packages.go.command import share_downloads
from codefix.packages.go.toolchain import order
from tests.codefix.gate.bench import Bench, check
from tests.codefix.packages.compiled import (
    changed_lines,
    folder_of,
    installs_for,
    refusal,
    through_the_gate,
)
from tests.codefix.packages.kit import Project, advisory

GO = TOOLS["go"]
UUID, YAML = "github.com/google/uuid", "gopkg.in/yaml.v2"
HANDLERS, SNOOP = "github.com/gorilla/handlers", "github.com/felixge/httpsnoop"
ERRORS = "github.com/pkg/errors"

TESTS = f"""
    package app
    import ("testing"; "{ERRORS}"; "example.test/own")
    func TestPasses(t *testing.T) {{ t.Run(own.Name, func(*testing.T) {{ errors.New("") }}) }}
    func TestAsserts(t *testing.T) {{ t.Error("wrong") }}
    func TestLater(t *testing.T) {{ t.Skip() }}
    func TestCrashes(t *testing.T) {{ panic("boom") }}
    """


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    return installs_for("go", tmp_path_factory)


def module(installs, lines, *imports, files=(), language="1.20", prepare="go mod tidy"):
    source = "package app\n" + "".join(f'import _ "{path}"\n' for path in imports)
    go_mod = f"module app\n\ngo {language}\n\n{lines}\n"
    project = Project(installs, {"go.mod": go_mod, "app.go": source, **dict(files)})
    if prepare:
        project.prepare(manifests_owning(project.tree, "go.mod"), prepare, "go.mod", "go.sum")
    return project


def finding(name, version, *fixed):
    return advisory("Go", "go.mod", name, version, *fixed)


def test_an_upgrade_is_verified_by_tests_that_run_offline(installs):
    lines = f"require {ERRORS} v0.8.0 // for stacks\n\nreplace example.test/own => ./own"
    files = {
        "app_test.go": TESTS,
        "own/go.mod": "module example.test/own\n",
        "own/own.go": 'package own\nconst Name = "inner"\n',
    }
    project = module(installs, lines, files=files)
    base, reported = project.tree.files, finding(ERRORS, "0.8.0", "0.8.1")

    proposal = project.upgrade(reported)

    assert changed_lines(proposal, "go.mod") == [
        f"+require {ERRORS} v0.8.1 // for stacks",
        f"-require {ERRORS} v0.8.0 // for stacks",
    ]
    assert "v0.8.0" not in project.text("go.sum")
    assert "the lowest version" in proposal.summary
    verdict, outcomes = through_the_gate(base, installs, proposal, reported)
    assert verdict.verified, verdict.checks
    assert outcomes == {
        "app.TestPasses": "passed",
        "app.TestPasses/inner": "passed",
        "app.TestAsserts": "failed",
        "app.TestLater": "skipped",
        "app.TestCrashes": "error",
    }
    ran = project.run(
        """
        go list -f '{{.Stale}}' testing
        kept=$(find ~/.cache/go-build -type l | head -1)
        for shared in "$kept" "$GOMODCACHE/new"; do touch "$shared" 2>/dev/null || echo kept; done
        """
    )
    assert ran.output.split() == ["false", "kept", "kept"]


def test_modules_that_take_this_one_from_its_folder_change_and_are_built_with_it(installs):
    user = "module {}\ngo 1.20\nrequire app v0.0.0\nreplace app => ../\n"
    files = {
        "app_test.go": 'package app\nimport "testing"\nfunc TestLoads(*testing.T) {}',
        "cli/go.mod": user.format("cli"),
        "cli/cli.go": 'package cli\nimport _ "app"',
        "kept/go.mod": user.format("kept"),
        "kept/vendor/modules.txt": "",
    }
    project = module(installs, f"require {ERRORS} v0.8.0", ERRORS, files=files)
    tied = manifests_owning(project.tree, "cli/go.mod")
    project.prepare(tied, "go mod tidy", "cli/go.mod", "cli/go.sum")
    bench = Bench(project.tree.files, installs=installs)
    reported = finding(ERRORS, "0.8.0", "0.8.1")

    proposal = project.upgrade(reported)

    assert f"{ERRORS} v0.8.1 // indirect" in project.text("cli/go.mod")
    assert "cli/go.mod takes this module" in proposal.summary
    assert "does not load: kept/go.mod" in proposal.summary
    verdict = judge(Candidate(proposal.edits, (reported,), proposal.origin), bench)
    assert verdict.verified, verdict.checks
    alone = tuple(edit for edit in proposal.edits if "/" not in edit.path)
    verdict = judge(Candidate(alone, (reported,), proposal.origin), bench)
    assert "in cli/: go: updates to go.mod needed" in check(verdict, "tests")


@pytest.mark.slow
def test_an_upgrade_that_does_not_compile_fails_without_any_test(installs):
    name, fixed = "github.com/satori/go.uuid", "1.2.1-0.20181028125025-b2ce2384e17b"
    files = {"id.go": f'package app\nimport uuid "{name}"\nvar ID = uuid.NewV4().String()'}
    prepare = f"go mod download {name}"
    project = module(installs, f"require {name} v1.2.0", files=files, prepare=prepare)
    bench = Bench(project.tree.files, installs=installs)
    reported = finding(name, "1.2.0", fixed)

    proposal = project.upgrade(reported)

    verdict = judge(Candidate(proposal.edits, (reported,), proposal.origin), bench)
    assert "id.go:3:10: multiple-value uuid.NewV4()" in verdict.failure.detail


def test_a_go_line_that_has_to_rise_is_named_and_takes_the_workspaces_along(installs):
    name, files = "golang.org/x/sync", {"go.work": "go 1.21\n\nuse .\n"}
    lines = f"toolchain go1.21.5\n\nrequire {name} v0.10.0"
    project = module(installs, lines, f"{name}/errgroup", files=files, language="1.21")

    proposal = project.upgrade(finding(name, "0.10.0", "0.12.0"))

    assert "It needs Go 1.23.0" in proposal.summary
    assert "`toolchain go1.21.5`, which was removed" in proposal.summary
    assert project.text("go.mod").split()[:5] == ["module", "app", "go", "1.23.0", "require"]
    assert project.text("go.work") == "go 1.23.0\n\nuse .\n"


@pytest.mark.slow
def test_a_module_that_needs_a_newer_go_gets_it_from_the_proxy(installs):
    lines = "toolchain go1.99.0"
    project = module(installs, lines, language="1.27", prepare=None)

    ran = project.run("GOTOOLCHAIN=local go list -f '{{.Stale}}' testing; go env GOVERSION")

    is_stale, version = ran.output.split()
    assert is_stale == "false"
    assert order(version.removeprefix("go")) >= order("1.27.0")


def test_what_go_downloaded_is_kept_under_the_checksums_of_go_sum(installs):
    project = module(installs, f"require {UUID} v1.3.0", UUID)
    project.upgrade(finding(UUID, "1.3.0", "1.3.1"))

    with project.workdir(manifests_owning(project.tree, "go.mod")) as workdir:
        share_downloads(workdir)
        offline = {"GOPROXY": "off", "GOMODCACHE": str(workdir.store / "modules")}
        assert workdir.run("go", "list", "-deps", env=offline).split()[-2:] == [UUID, "app"]


def test_a_go_line_that_is_only_spelled_out_raises_no_alarm(installs):
    name = "golang.org/x/sync"
    project = module(installs, f"require {name} v0.10.0", f"{name}/errgroup", language="1.23")
    assert "needs Go" not in project.upgrade(finding(name, "0.10.0", "0.12.0")).summary
    assert "\ngo 1.23.0\n" in project.text("go.mod")


def test_an_indirect_requirement_rises_alone_in_an_untidy_file(installs):
    unused = f"go mod tidy; go mod edit -require={UUID}@v1.3.0; go mod download {UUID}"
    prepare = f"{unused}; sed -i 's/$/\\r/' go.mod"
    project = module(installs, f"require {HANDLERS} v1.5.1", HANDLERS, prepare=prepare)

    proposal = project.upgrade(finding(SNOOP, "v1.0.1", "v1.0.2"))

    assert f"{SNOOP} v1.0.2 // indirect\r\n" in project.text("go.mod")
    assert f"{UUID} v1.3.0" in project.text("go.mod")
    assert f"{SNOOP} v1.0.2 h1:" in project.text("go.sum")
    assert len(changed_lines(proposal, "go.mod")) == 2


def test_an_old_module_gains_the_requirement_that_only_go_sum_showed(installs):
    project = module(installs, f"require {HANDLERS} v1.5.1", HANDLERS, language="1.16")

    proposal = project.upgrade(finding(SNOOP, "1.0.1", "1.0.2"))

    assert f"{SNOOP} v1.0.2 // indirect" in project.text("go.mod")
    assert "\ngo 1.16\n" in project.text("go.mod")
    assert "go.mod now requires it" in proposal.summary


def test_a_replacement_rises_to_the_next_release_when_the_fix_was_never_published(installs):
    lines = f"require {UUID} v1.2.0\n\nreplace {UUID} => {UUID} v1.3.1"
    project = module(installs, lines, UUID)

    proposal = project.upgrade(finding(UUID, "1.3.1", "1.3.2"))

    assert changed_lines(proposal, "go.mod") == [
        f"+replace {UUID} => {UUID} v1.4.0",
        f"-replace {UUID} => {UUID} v1.3.1",
    ]
    assert "`replace` line" in proposal.summary


def test_a_retracted_fix_is_passed_over(installs):
    name = "github.com/fsnotify/fsnotify"
    project = module(installs, f"require {name} v1.5.1", name)
    project.upgrade(finding(name, "1.5.1", "1.5.3"))
    assert f"{name} v1.5.4" in project.text("go.mod")


def test_a_pseudo_version_rises_to_another(installs):
    name, old, new = (
        "gopkg.in/yaml.v3",
        "20200313102051-9f266ea9e77c",
        "20210107192922-496545a6307b",
    )
    project = module(installs, f"require {name} v3.0.0-{old}", name)

    project.upgrade(finding(name, f"3.0.0-{old}", f"3.0.0-{new}"))

    assert f"require {name} v3.0.0-{new}\n" in project.text("go.mod")


@pytest.mark.parametrize(
    ("reported", "lines", "files", "reason"),
    [
        (("stdlib", "1.20.1", "1.20.2"), "", {}, "build with a newer Go"),
        ((YAML, "2.4.0", "3.0.0"), f"require {YAML} v2.4.0", {}, "another import path"),
        ((UUID, "1.3.0", "2.0.0"), f"require {UUID} v1.3.0", {}, "another import path"),
        ((UUID, "1.3.0", "1.99.0"), f"require {UUID} v1.3.0", {}, "no release of"),
        ((UUID, "1.3.0", "1.3.1"), f"require {UUID} v1.3.0", {"vendor/modules.txt": ""}, "vendor"),
        (
            (UUID, "1.3.0", "1.3.1"),
            f'require "{UUID}" v1.3.0\nreplace (\n\t{UUID} v1.3.0 => ./fork // ours\n)',
            {},
            f"replaces {UUID} with ./fork",
        ),
        ((UUID, "1.3.0", "1.3.1"), f"// require {UUID} v1.3.0", {}, "no longer brings in"),
        ((UUID, "1.3.0", "1.3.1"), "", {"go.mod": "\0"}, "names no module"),
    ],
)
def test_what_cannot_be_upgraded_gets_its_reason(installs, reported, lines, files, reason):
    project = module(installs, lines, files=files, prepare=None)
    assert reason in refusal(project.upgrade(finding(*reported)))


def test_tests_in_a_workspace_need_all_of_it_and_an_upgrade_no_other_member():
    files = {"go.work": "use (\n./a\n./b\n)", "a/go.mod": "", "b/go.mod": "", "c/go.mod": ""}
    member, outsider = folder_of(files, "a"), folder_of(files, "c")
    assert GO.find(member).files == ("go.work", "go.work.sum", "a/go.mod", "b/go.mod")
    assert GO.owning(member, "go.sum").files == ("a/go.mod", "a/go.sum", "go.work")
    assert GO.find(outsider).root == "c"


def test_a_workspace_is_installed_from_its_manifests(installs):
    files = {"go.work": "go 1.20\nuse (\n.\n./b\n)\n", "b/go.mod": "module b\ngo 1.20\n"}
    project = module(
        installs, f"require {ERRORS} v0.8.0", ERRORS, files=files, prepare="GOWORK=off go mod tidy"
    )
    ran = project.run("go build ./...")
    assert (ran.status, ran.output) == (0, "")
