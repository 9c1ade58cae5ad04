"""Twenty upgrades in one npm project as one campaign, and then all of its branches merged.

Run it from the repository's root with `.venv/bin/python -m benchmarks.upgrades`.
"""

import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from sandbox.interface import SandboxChoice
from tests.codefix.campaigns import User

ORDERS = 5
# The version that is locked, the fix, and an expression that is true of the package `it`.
DIRECT = {
    "ansi-regex": ("5.0.0", "5.0.1", r"it().test('\x1b[4m')"),
    "cookie": ("0.4.0", "0.7.0", "it.parse('a=1').a === '1'"),
    "debug": ("2.6.8", "2.6.9", "!it('app').enabled"),
    "decode-uri-component": ("0.2.0", "0.2.1", "it('%25') === '%'"),
    "dot-prop": ("4.2.0", "4.2.1", "it.get({a: {b: 1}}, 'a.b') === 1"),
    "glob-parent": ("5.1.0", "5.1.2", "it('a/*.js') === 'a'"),
    "js-yaml": ("3.13.0", "3.13.1", "it.safeLoad('a: 1').a === 1"),
    "json5": ("1.0.1", "1.0.2", "it.parse('{a: 1}').a === 1"),
    "kind-of": ("6.0.2", "6.0.3", "it([]) === 'array'"),
    "lodash": ("4.17.15", "4.17.21", "it.sum([1, 2]) === 3"),
    "minimatch": ("3.0.4", "3.0.5", "it('a.js', '{a,b}.js')"),
    "mixin-deep": ("1.3.1", "1.3.2", "it({}, {a: 1}).a === 1"),
    "path-parse": ("1.0.6", "1.0.7", "it('/a/b.js').ext === '.js'"),
    "qs": ("6.5.1", "6.5.3", "it.parse('a[b]=1').a.b === '1'"),
    "semver": ("5.7.1", "5.7.2", "it.gt('2.0.0', '1.0.0')"),
    "word-wrap": ("1.2.3", "1.2.4", "it('a').trim() === 'a'"),
    "y18n": ("4.0.0", "4.0.1", "it({updateFiles: false}).getLocale() === 'en'"),
    "mkdirp": ("0.5.1", None, "it.sync('.') === null"),
    "rc": ("1.2.8", None, "it('app', {a: 1}).a === 1"),
}
TRANSITIVE = {"brace-expansion": "1.1.12", "ini": "1.3.6", "minimist": "1.2.6"}
FIXES = {name: fix for name, (_, fix, _) in DIRECT.items() if fix} | TRANSITIVE


def run(folder: Path, *command: str) -> bool:
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def git(folder: Path, *arguments: str) -> bool:
    return run(folder, "git", "-c", "user.name=Benchmark", "-c", "user.email=", *arguments)


def write_project(folder: Path) -> None:
    folder.mkdir()
    tests = ['const test = require("node:test"), assert = require("node:assert");']
    for name, (_, _, truth) in DIRECT.items():
        tests.append(f'test("{name}", () => {{ const it = require("{name}"); assert({truth}); }});')
    (folder / "test.js").write_text("\n".join(tests) + "\n")
    (folder / ".gitignore").write_text("node_modules\n")
    for operator in ("", "^"):  # the ranges keep the versions that were locked first
        versions = {name: operator + DIRECT[name][0] for name in sorted(DIRECT)}
        manifest = {"name": "app", "scripts": {"test": "node --test"}, "dependencies": versions}
        (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
        assert run(folder, "npm", "install", "--package-lock-only", "--before=2020-01-01")
    assert git(folder, "init", "-b", "main")
    assert git(folder, "add", ".")
    assert git(folder, "commit", "-m", "Start")


def locked(folder: Path) -> set[tuple[str, str]]:
    """The copies of the packages that are to be upgraded."""
    entries = json.loads((folder / "package-lock.json").read_text())["packages"]
    named = ((key.rpartition("node_modules/")[2], entry) for key, entry in entries.items())
    return {(name, entry["version"]) for name, entry in named if name in FIXES}


def write_report(path: Path, copies: set[tuple[str, str]], fixes: dict[str, str]) -> Path:
    """SARIF, worded as Trivy words it."""
    results = [
        {
            "ruleId": f"ADVISORY-{name}",
            "level": "error",
            "message": {
                "text": f"Package: {name}\nInstalled Version: {old}\nFixed Version: {fixes[name]}"
            },
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": "package-lock.json"}}}],
        }
        for name, old in sorted(copies)
    ]
    scan = {"tool": {"driver": {"name": "Trivy"}}, "results": results}
    path.write_text(json.dumps({"version": "2.1.0", "runs": [scan]}))
    return path


def merged(repository: Path, clone: Path, branches: list[str]) -> dict[str, bool]:
    assert git(repository, "clone", ".", str(clone))
    return {
        "merged": all(git(clone, "merge", "--no-edit", f"origin/{name}") for name in branches),
        "npm ci": run(clone, "npm", "ci", "--ignore-scripts"),
        "tests": run(clone, "npm", "test"),
        "exactly the fixes": locked(clone) == set(FIXES.items()),
    }


def by_hand(repository: Path, clone: Path) -> float:
    """The seconds that one upgrade takes without CypherFix: resolve, install, test."""
    assert git(repository, "clone", ".", str(clone))
    start = time.perf_counter()
    assert run(clone, "npm", "install", "--package-lock-only", "lodash@4.17.21")
    assert run(clone, "npm", "ci", "--ignore-scripts", "--cache", str(clone / ".cache"))
    assert run(clone, "npm", "test")
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        write_project(repository := scratch / "repository")
        report = write_report(scratch / "scan.sarif", locked(repository), FIXES)
        start = time.perf_counter()
        fixes = User(scratch / "state").run(repository, report, sandbox=SandboxChoice.BUBBLEWRAP)
        seconds = time.perf_counter() - start

        unverified = {t: f for t, f in fixes.items() if not (f.verdict and f.verdict.verified)}
        for title, fix in unverified.items():
            print(f"{title}: {fix.outcome}: {fix.reason}")
        sizes = Counter(fix.branch for fix in fixes.values() if fix.branch)
        print(f"{len(fixes)} upgrades: {dict(Counter(map(str, fixes.outcomes)))}")
        print(f"{len(fixes) - len(unverified)} verified, on branches of {sorted(sizes.values())}")
        held: Counter[str] = Counter()
        for seed in range(ORDERS):
            order = random.Random(seed).sample(sorted(sizes), len(sizes))
            held.update(merged(repository, scratch / f"order{seed}", order))
        print(f"of {ORDERS} orders:", ", ".join(f"{what} {n:d}" for what, n in held.items()))
        ratio = seconds / (len(FIXES) * by_hand(repository, scratch / "by-hand"))
        print(f"{seconds:.0f} s, {ratio:.1f}x resolving, installing and testing each one by hand")


if __name__ == "__main__":
    main()
