"""Runs Gradle, to learn what a build resolves to and to fetch what its tests need."""

from collections import defaultdict
from importlib.resources import files
from posixpath import basename

from msgspec import Struct

from codefix.packages.gradle.editing import LOCKFILE, laid_out_like
from codefix.packages.interface import PackageError, Workdir, failure
from codefix.packages.maven.bytecode import java_release
from codefix.packages.maven.command import QUICK_START
from codefix.packages.maven.tree import Dependency, DependencyTree
from sandbox.interface import CommandResult

# Leaves a `gradle` that leads PATH, so that a test command and the agent get the same settings.
LAUNCHER = f"""
real=$(command -v gradle) || {{ echo "error: Gradle is not installed in the sandbox"; exit 1; }}
cat > "$STORE/init.gradle" <<'END'
{files(__package__).joinpath("init.gradle").read_text("utf-8")}
END
mkdir "$STORE/bin"
cat > "$STORE/bin/gradle" <<END
#!/bin/sh
[ -n "\\$HTTPS_PROXY" ] || set -- --offline "\\$@"
export GRADLE_USER_HOME="\\$HOME/.gradle" GRADLE_OPTS="{QUICK_START}"
exec "$real" --no-daemon --console=plain --max-workers=2 --init-script "$STORE/init.gradle" \\
    "-Dorg.gradle.jvmargs=-Xmx1g {QUICK_START}" -Dorg.gradle.vfs.watch=false \\
    -Dorg.gradle.parallel=false -Dorg.gradle.configuration-cache=false "\\$@"
END
chmod +x "$STORE/bin/gradle"
"""

# Naming any module makes the locked versions lower bounds, where `--write-locks` would drop them.
_RELOCK = "--update-locks=cypherfix:none"


class Project(Struct, frozen=True):
    script: str  # its path in the repository, whether or not there is such a file
    java: int | None
    is_managed: bool  # by Spring's plug-in, which overrules constraints


class Resolution(Struct, frozen=True):
    tree: DependencyTree  # each module is "PROJECT CONFIGURATION"
    projects: dict[str, Project]
    jar: str | None  # the path of the one that was asked for

    def project_of(self, use: Dependency) -> Project:
        return self.projects[use.module.rpartition(" ")[0]]


def install(workdir: Workdir) -> None:
    _gradle(workdir, "cypherfixFetch")
    line = 'cd "$HOME/.gradle/caches" && mkdir -p modules-2 && mv modules-2 "$0"'
    workdir.run("sh", "-ec", line, str(workdir.store))


def resolve(workdir: Workdir, jar: str = "", *, relock: bool = False) -> Resolution:
    """Also fetches the `jar`, a "group:artifact:version"."""
    locks = {p: workdir.read(p) for p in workdir.manifests.files if basename(p) == LOCKFILE}
    ran = _gradle(workdir, "cypherfixTree", *([_RELOCK] if relock and locks else []), jar=jar)
    for path, old in locks.items():
        if old and (new := workdir.read(path)) != old:
            workdir.write(path, laid_out_like(old, new or old))
    rows = defaultdict(list)
    for line in ran.output.splitlines():
        if line.startswith("cypherfix\t"):
            rows[line.split("\t")[1]].append(line.split("\t")[2:])
    try:
        tree = DependencyTree(
            tuple(Dependency((module, name), version) for module, name, version in rows["use"]),
            frozenset((name, version) for name, version in rows["missing"]),
            tuple(
                Dependency((module, by, name), asked) for module, by, name, asked in rows["need"]
            ),
        )
        projects = {
            name: Project(workdir.manifests.path(script), java_release(java), managed == "true")
            for name, script, java, managed in rows["project"]
        }
    except ValueError:
        projects = {}
    if not projects:
        raise PackageError("Gradle printed no dependency tree that CypherFix can read")
    return Resolution(tree, projects, next(("".join(row) for row in rows["jar"]), None))


def _gradle(workdir: Workdir, *arguments: str, jar: str = "") -> CommandResult:
    ran = workdir.attempt("gradle", "--quiet", *arguments, env={"CYPHERFIX_JAR": jar})
    if ran.failed:
        cause = ran.output.partition("* What went wrong:")[2].partition("* Try:")[0]
        told = CommandResult(
            ran.status, f"{ran.output}\n{' '.join(cause.split())}", 0, ran.exceeded
        )
        raise failure("gradle", told)
    return ran
