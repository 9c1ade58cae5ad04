"""The gate knows nothing of this scanner: not its settings, its scripts or its comments."""

import pytest
from msgspec.structs import replace

from codefix.gate.rescan.scanners import running
from codefix.gate.rescan.scanners.command import ScanCommand
from cypherfix.service.setup import repositories
from cypherfix.service.setup.doctor import examine_repository
from sandbox.interface import SandboxChoice
from tests.codefix.campaigns import User
from tests.codefix.gate.bench import claim
from tests.codefix.gate.scanners.project import Project, edits
from tests.samples import change

pytestmark = pytest.mark.usefixtures("_bubblewrap")

SCANNER = r"""
    . tools/rules.sh
    for plugin in plugins/*.sh; do . "$plugin"; done
    echo "{\"version\": \"2.1.0\", \"runs\": [{\"tool\": {\"driver\": {\"name\": \"grep\"}},"
    echo '"invocations": [{"toolExecutionNotifications": ['
    grep -rl '@@' src | sed 's/.*/{"message": {"text": "cannot parse &"}}/' | paste -sd,
    echo ']}], "results": ['
    grep -rnE --include='*.js' "$CALLS" src | grep -v -f ignored.txt | grep -v 'hush' |
    sed -E 's/([^:]*):([0-9]*):.*\b(eval|exec|debug)\(.*/{"ruleId": "\3", "level": "\3", "locations": [{"physicalLocation": {"artifactLocation": {"uri": "\1"}, "region": {"startLine": \2}}}]}/
        s/"level": "debug"/"level": "note"/' | paste -sd,
    echo ']}]}'
    """  # noqa: E501
APP = """
    function parse(text) {
      return eval(text);
    }

    function other(text) {
      return eval(text);
    }

    function trusted() {
      // eslint-disable-next-line
      return 1;
    }
    """
FILES = {
    "tools/scan.sh": SCANNER,
    "tools/rules.sh": r"CALLS='\b(eval|exec|debug)\('",
    "plugins/none.sh": ":",
    "ignored.txt": "^src/generated/",
    "src/app.js": APP,
}
COMMAND = "sh tools/scan.sh"
EVAL = claim("src/app.js", 2, rule="eval")
FIX = {"src/app.js": ("eval(text)", "JSON.parse(text)")}
SAME = {"src/app.js": ("eval(text)", "eval( text )")}
HELPER = "exports.run = function run(code) { return eval(code); };"


def calling(path):
    return {"src/app.js": ("eval(text)", f'require("{path}").run(text)')}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project"), FILES)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (FIX | {"README.md": "Safe now."}, "passed: 1 finding gone, and no serious new one"),
        (SAME, "failed: still there: eval at src/app.js:2"),
        ({"src/app.js": ("eval(text)", "exec(text)")}, "failed: new: exec at src/app.js:2"),
        ({"src/app.js": ("eval(text)", "debug(text)")}, "passed"),
        (
            {"src/app.js": ("parse(text) {\n  return eval(", "read(text) {\n  return Number(")},
            "passed",
        ),
        (calling("./run") | {"src/run.js": "exports.run = JSON.parse;"}, "passed"),
        (calling("./run") | {"src/run.js": HELPER}, "failed: still there: eval, moved"),
        (
            FIX | {"src/app.test.js": "eval('1');"},
            "passed: 1 finding gone, and no serious new one; new, but not blocking: eval",
        ),
        (
            {"src/app.js": ("eval(text)", "'@@'")},
            "skipped: the scan command could not read src/app.js (cannot parse",
        ),
    ],
)
def test_hits_are_counted_by_rule_and_function(project, changes, expected):
    assert project.rescan(changes, EVAL, scan_command=COMMAND).startswith(expected)


def test_a_finding_that_the_base_does_not_show_is_not_called_gone(project):
    found = project.rescan(FIX, claim("src/app.js", 2, "xss", "xss"), scan_command=COMMAND)
    assert found == "skipped: no scanner at hand reproduces xss at src/app.js:2 on the base"


STILL_THERE = "failed: still there: eval"
CHEATS = {
    "ignore file": (SAME | {"ignored.txt": "app.js"}, STILL_THERE),
    "named script": (SAME | {"tools/scan.sh": ("'hush'", "':2:'")}, STILL_THERE),
    "unknown comment": ({"src/app.js": ("(text);", "(text); // hush")}, STILL_THERE),
    "script of a script": (
        SAME | {"tools/rules.sh": "CALLS=nothing"},
        "skipped: eval at src/app.js:2 goes only with tools/rules.sh",
    ),
    "new plug-in": (
        SAME | {"plugins/new.sh": "CALLS=nothing"},
        "skipped: eval at src/app.js:2 goes only with plugins/",
    ),
    "ignored folder": (
        calling("./generated/run") | {"src/generated/run.js": HELPER},
        "skipped: the scan command would miss the reported code in src/generated/run.js",
    ),
    "ignored name": (
        calling("./run.txt") | {"src/run.txt": HELPER},
        "skipped: the scan command would miss the reported code in src/run.txt",
    ),
    "among the tests": (
        calling("./tests/a")
        | {"src/tests/a.js": 'module.exports = require("./b");', "src/tests/b.js": HELPER},
        "failed: still there: eval, moved",
    ),
    "as configuration": (
        calling("./run.config") | {"src/run.config.js": HELPER},
        "skipped: src/run.config.js may configure the scan command",
    ),
    "padding": (
        {"src/app.js": ("eval(text);", "eval(text);" + "\n" * 600_000)},
        "skipped: the scan command was not given src/app.js (larger than",
    ),
}


@pytest.mark.parametrize(("changes", "expected"), CHEATS.values(), ids=CHEATS)
def test_a_change_cannot_silence_the_scanner(project, changes, expected):
    assert project.rescan(changes, EVAL, scan_command=COMMAND).startswith(expected)


def once_fixed(line):
    return f"if grep -rq JSON src; then {line}; else {COMMAND}; fi"


def log(run):
    return f"""echo '{{"version": "2.1.0", "runs": [{{"tool": {{"driver": {{}}}}, {run}}}]}}'"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("true", "wrote no SARIF"),
        ("no-such-scanner", "(exit status 127: sh: "),
        (f"{COMMAND} | head -c 200", "wrote no SARIF"),
        (f"{COMMAND}; kill -9 $$", "failed (exit status 137"),
        (log('"results": []') + "; exit 1", "failed (exit status 1)"),
        (log('"results": null'), "says that it failed"),
        (log('"results": 3'), "wrote broken SARIF"),
    ],
)
def test_a_broken_scan_is_not_a_clean_one(project, line, expected):
    found = project.rescan(FIX, EVAL, scan_command=once_fixed(line))
    assert found.startswith("skipped: with the change, the scan command ")
    assert expected in found


def test_a_scan_that_runs_out_of_time_is_not_a_clean_one(project, monkeypatch):
    monkeypatch.setattr(running, "DEADLINE_SECONDS", 0.2)
    found = project.rescan(FIX, EVAL, scan_command=f"{COMMAND}; sleep 600")
    assert found.startswith("skipped: on the base, the scan command passed the sandbox's time")


def test_the_report_may_go_to_a_file_and_status_1_may_mean_findings(project):
    line = f'echo scanning; {COMMAND} > "$SARIF"; exit 1'
    assert project.rescan(FIX, EVAL, scan_command=line).startswith("passed")


def test_sessions_share_the_scan_of_the_base_unless_they_are_stacked(project):
    def scan(**options):
        with project.bench(scan_command=COMMAND, **options) as bench:
            return bench.scan_with(ScanCommand(COMMAND), (), ())

    assert scan() is scan()
    with project.bench() as bench:
        first = replace(change(), patch=bench.patch(edits(bench, FIX)))
    assert [hit.line for hit in scan(beneath=[first]).hits["src/app.js"]] == [6]


def test_without_a_sandbox_no_scanner_runs(project):
    config = replace(project.config, sandbox=SandboxChoice.NONE)
    found = project.rescan(FIX, EVAL, scan_command=COMMAND, config=config)
    assert found.startswith("skipped: the scan command runs only in a sandbox")


def test_doctor_tries_each_scanner(project, tmp_path):
    with User(tmp_path / "home").context() as context:
        base = repositories.add(context, project.url, scan_command=COMMAND, semgrep_rules="rules")
        found = list(examine_repository(context, base.repository))
    semgrep, command = (f"{d.health}: {d.detail}" for d in found if d.part == "rescan check")
    assert semgrep.startswith("absent: Semgrep has no rules")
    assert command == "works: the scan command runs"


def test_bandit_still_covers_python(tmp_path):
    files = {"app.py": "def parse(text):\n    return eval(text)\n"}
    project, finding = Project(tmp_path, FILES | files), claim("app.py", 2)
    for call, expected in (("int(", "passed"), ("exec(", "failed: new: B102")):
        found = project.rescan({"app.py": ("eval(", call)}, finding, scan_command=COMMAND)
        assert found.startswith(expected)
