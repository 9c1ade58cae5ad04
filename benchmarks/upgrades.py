"""Ten upgrades of one project as a campaign, against the package tool's own install and test run.

Run it from the repository's root with `.venv/bin/python -m benchmarks.upgrades npm`, or `maven`.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from sandbox.interface import SandboxChoice
from tests.codefix.campaigns import User

TARGET = 3

# As of the first day of 2020, these lock about a thousand packages.
NPM_TOOLS = {
    "eslint": "^6",
    "jest": "^24",
    "lodash": "^4",
    "webpack": "^4",
    "@babel/preset-env": "^7",
}
NPM_FIXES = {
    "decode-uri-component": "0.2.1",
    "elliptic": "6.5.4",
    "hosted-git-info": "2.8.9",
    "lodash": "4.17.21",
    "path-parse": "1.0.7",
    "ssri": "6.0.2",
    "tmpl": "1.0.5",
    "word-wrap": "1.2.4",
    "ws": "5.2.3",
    "y18n": "4.0.1",
}
NPM_TEST = """test("the packages load", () => {
  for (const name of NAMES) expect(require(name)).toBeDefined();
});
"""
# The version that is used, the fix, and one of its classes.
MAVEN_FIXES = {
    "com.google.code.gson:gson": ("2.8.6", "2.8.9", "com.google.gson.Gson"),
    "com.h2database:h2": ("2.1.210", "2.2.220", "org.h2.Driver"),
    "commons-beanutils:commons-beanutils": (
        "1.9.3",
        "1.9.4",
        "org.apache.commons.beanutils.Converter",
    ),
    "commons-io:commons-io": ("2.6", "2.7", "org.apache.commons.io.IOUtils"),
    "commons-net:commons-net": ("3.6", "3.9.0", "org.apache.commons.net.SocketClient"),
    "org.apache.commons:commons-compress": (
        "1.20",
        "1.21",
        "org.apache.commons.compress.utils.Sets",
    ),
    "org.apache.commons:commons-text": ("1.9", "1.10.0", "org.apache.commons.text.WordUtils"),
    "org.apache.httpcomponents:httpclient": (
        "4.5.12",
        "4.5.13",
        "org.apache.http.client.HttpClient",
    ),
    "org.jsoup:jsoup": ("1.13.1", "1.15.3", "org.jsoup.Jsoup"),
    "org.yaml:snakeyaml": ("1.26", "1.32", "org.yaml.snakeyaml.Yaml"),
}
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>app</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies>
{}  </dependencies>
</project>
"""
DEPENDENCY = """    <dependency>
      <groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
    </dependency>
"""


class Project(Struct, frozen=True):
    manifest: str
    size: str
    upgrades: list[tuple[str, str, str]]  # the package, its version and its fix
    # From nothing to a test result, given an empty folder for downloads.
    by_hand: Callable[[Path], list[list[str]]]


def run(folder: Path, *command: str) -> None:
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if ran.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{ran.stdout}{ran.stderr}")


def git(folder: Path, *arguments: str) -> None:
    run(folder, "git", "-c", "user.name=Benchmark", "-c", "user.email=", *arguments)


def npm_project(folder: Path) -> Project:
    manifest = {"name": "app", "scripts": {"test": "jest --env=node"}, "dependencies": NPM_TOOLS}
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    (folder / "app.test.js").write_text(NPM_TEST.replace("NAMES", json.dumps([*NPM_FIXES])))
    run(folder, "npm", "install", "--package-lock-only", "--no-audit", "--before=2020-01-01")
    entries = json.loads((folder / "package-lock.json").read_text())["packages"]
    return Project(
        "package-lock.json",
        f"{len(entries) - 1} locked packages",
        [(name, entries[f"node_modules/{name}"]["version"], to) for name, to in NPM_FIXES.items()],
        lambda cache: [["npm", "ci", "--no-audit", f"--cache={cache}"], ["npm", "test"]],
    )


def maven_project(folder: Path) -> Project:
    upgrades = [(name, old, fix) for name, (old, fix, _) in MAVEN_FIXES.items()]
    used = [*((name, old) for name, old, _ in upgrades), ("junit:junit", "4.13.2")]
    dependencies = "".join(DEPENDENCY.format(*name.split(":"), old) for name, old in used)
    (folder / "pom.xml").write_text(POM.format(dependencies))
    loads = "".join(f'Class.forName("{name}"); ' for _, _, name in MAVEN_FIXES.values())
    (tests := folder / "src/test/java").mkdir(parents=True)
    (tests / "AppTest.java").write_text(
        "public class AppTest { @org.junit.Test public void loads() throws Exception { "
        + loads
        + "} }"
    )
    return Project(
        "pom.xml",
        f"{len(used)} direct dependencies",
        upgrades,
        lambda cache: [["mvn", "--batch-mode", f"-Dmaven.repo.local={cache}", "test"]],
    )


def write_report(path: Path, manifest: str, upgrades: Iterable[tuple[str, str, str]]) -> Path:
    """SARIF, worded as Trivy words it."""
    results = [
        {
            "ruleId": f"ADVISORY-{name}",
            "level": "error",
            "message": {"text": f"Package: {name}\nInstalled Version: {old}\nFixed Version: {fix}"},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": manifest}}}],
        }
        for name, old, fix in upgrades
    ]
    scan = {"tool": {"driver": {"name": "Trivy"}}, "results": results}
    path.write_text(json.dumps({"version": "2.1.0", "runs": [scan]}))
    return path


def by_hand(project: Project, repository: Path, branch: str, clone: Path) -> float:
    """The seconds that one cold install and one test run take. Both must succeed."""
    git(repository, "clone", "--branch", branch, ".", str(clone))
    start = time.perf_counter()
    for command in project.by_hand(clone.with_name("downloads")):
        run(clone, *command)
    return time.perf_counter() - start


def main() -> None:
    projects = {"npm": npm_project, "maven": maven_project}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=projects)
    write_project = projects[parser.parse_args().tool]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (repository := scratch / "repository").mkdir()
        project = write_project(repository)
        git(repository, "init", "-b", "main")
        git(repository, "add", ".")
        git(repository, "commit", "-m", "Start")
        report = write_report(scratch / "scan.sarif", project.manifest, project.upgrades)
        user = User(scratch / "state")
        remediations = user.triage(repository, report)

        start = time.perf_counter()
        fixes = user.fix(remediations, sandbox=SandboxChoice.BUBBLEWRAP)
        seconds = time.perf_counter() - start

        unverified = {title: fix for title, fix in fixes.items() if not fix.verified}
        for title, fix in unverified.items():
            print(f"{title}: {fix.outcome}: {fix.reason}")
        sizes = Counter(fix.branch for fix in fixes.values() if fix.branch)
        print(f"{project.size}: {len(fixes) - len(unverified)} of {len(fixes)} upgrades verified,")
        print(f"on branches of {sorted(sizes.values())}, in {seconds:.0f} s")
        if unverified:
            raise SystemExit("no ratio, as not all were verified")
        # On what was published, which so is shown to work without CypherFix.
        once = by_hand(project, repository, sizes.most_common()[0][0], scratch / "by-hand")
        print(f"one cold install and one test run: {once:.0f} s")
        print(f"ratio: {seconds / once:.1f} (the target is at most {TARGET})")


if __name__ == "__main__":
    main()
