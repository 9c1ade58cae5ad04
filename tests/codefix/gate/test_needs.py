"""Which installs and suites a change leads to, from the files alone."""

import pytest

from codefix.gate.scope.check import check_scope
from codefix.gate.suites.detection import detect_suites
from codefix.gate.suites.needs import needed_by
from tests.codefix.gate.bench import UNITTESTS, Bench

TESTED = '"scripts": {"test": "node --test"}, "dependencies": {"ms": "2.0.0"}'
MONOREPO = Bench(
    {
        "package.json": '{"workspaces": ["packages/*"]}',
        "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
        "packages/a/package.json": f'{{"name": "a", {TESTED}}}',
        "packages/b/package.json": f'{{"name": "b", {TESTED}}}',
        "tools/package.json": f"{{{TESTED}}}",
        "tools/package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
        "api/requirements.txt": "six==1.15.0\n",
        "api/test_api.py": UNITTESTS,
        "api/package.json": f"{{{TESTED}}}",
        "worker/requirements.txt": "six==1.16.0\n",
        "worker/test_worker.py": UNITTESTS,
        "examples/go.mod": "module example.com/one\n",
    }
).tree


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("package-lock.json", {"npm in packages/a/": ["."], "npm in packages/b/": ["."]}),
        ("tools/package-lock.json", {"npm in tools/": ["tools"]}),
        ("api/requirements.txt", {"unittest in api/": ["api"]}),
        ("packages/a/index.js", {"npm in packages/a/": ["."]}),
    ],
)
def test_changed_file_picks_its_ecosystems_suites_and_their_manifests(path, expected):
    suites = detect_suites(MONOREPO, [path], None)
    assert {s.description: [m.root for m in needed_by(s, MONOREPO)] for s in suites} == expected


@pytest.mark.parametrize(
    ("command", "roots"), [("make test", {".", "api"}), ("cd worker && pytest", {".", "worker"})]
)
def test_own_command_gets_the_outermost_manifests_that_it_names(command, roots):
    [suite] = detect_suites(MONOREPO, (), command)
    assert {manifests.root for manifests in needed_by(suite, MONOREPO)} == roots


@pytest.mark.parametrize("name", ["go.mod", "go.sum", "pnpm-lock.yaml", "pom.xml", "data.yaml"])
def test_manifest_among_the_tests_is_not_their_data(name):
    bench = Bench({f"tests/{name}": "1.0"})
    found = check_scope(bench.candidate({f"tests/{name}": "1.1"}), bench.tree, ())
    assert found.result == ("failed" if name == "data.yaml" else "passed")
