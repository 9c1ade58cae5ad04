"""Runs Gradle, to learn what a build resolves to and to fetch what its tests need."""

from collections import defaultdict
from collections.abc import Callable
from importlib.resources import files
from posixpath import basename

from msgspec import Struct

from codefix.packages.gradle.editing import LOCKFILE, laid_out_like
from codefix.packages.interface import PackageError, Prefetch, Workdir, failure
from codefix.packages.maven.bytecode import KEEP_JAVA_NEEDED, java_release
from codefix.packages.maven.command import QUICK_START
from codefix.packages.maven.tree import Dependency, DependencyTree
from sandbox.interface import CHECKOUT, SCRATCH, CommandResult

_JVM = f"{QUICK_START} -XX:+UseSerialGC"
_HOME = SCRATCH / "gradle"
_CACHES = _HOME / "caches"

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
mkdir -p {_HOME} && ln -sf "\\$HOME/.gradle/gradle.properties" {_HOME}
export GRADLE_USER_HOME={_HOME} GRADLE_OPTS="{_JVM}"
exec "$real" --no-daemon --console=plain --max-workers=2 --init-script "$STORE/init.gradle" \\
    "-Dorg.gradle.jvmargs=-Xmx1g {_JVM}" -Dorg.gradle.vfs.watch=false \\
    -Dorg.gradle.parallel=false -Dorg.gradle.configuration-cache=false "\\$@"
END
chmod +x "$STORE/bin/gradle"
{KEEP_JAVA_NEEDED}"""

# Naming any module makes the locked versions lower bounds, where `--write-locks` would drop them.
_RELOCK = "--update-locks=cypherfix:none"
_KNOWN = ".cypherfix-known"

Rows = dict[str, list[list[str]]]  # what init.gradle printed, by the first word


class Project(Struct, frozen=True):
    script: str  # its path in the repository, whether or not there is such a file
    java: int | None
    is_managed: bool  # by Spring's plug-in, which overrules constraints


class Resolution(Struct, frozen=True):
    tree: DependencyTree  # each module is "PROJECT CONFIGURATION"
    projects: dict[str, Project]

    def project_of(self, use: Dependency) -> Project:
        return self.projects[use.module.rpartition(" ")[0]]


def install(workdir: Workdir) -> None:
    _fetch(workdir)
    workdir.run(
        "sh", "-ec", 'mkdir -p "$0" && mv "$0" "$1"', f"{_CACHES}/modules-2", str(workdir.store)
    )


def resolve(workdir: Workdir) -> Resolution:
    return _remembered(workdir, lambda: _read(workdir, _rows(workdir)))


def resolve_again(
    workdir: Workdir, before: DependencyTree
) -> tuple[Resolution, dict[Dependency, str]]:
    """Has the lockfiles follow, and gives the paths of the jars that `before` lacks."""
    known = "".join(f"{use.module} {use.name} {use.version}\n" for use in before.uses)
    workdir.write(_KNOWN, known.encode())
    rows = _rows(workdir, relock=True, env={"CYPHERFIX_KNOWN": str(CHECKOUT / _KNOWN)})
    found = _read(workdir, rows)
    _remembered(workdir, lambda: found)
    return found, {
        Dependency((row[0], row[1]), row[2]): row[3] for row in rows["jar"] if len(row) == 4
    }


def relock(workdir: Workdir) -> Resolution:
    return _read(workdir, _rows(workdir, relock=True))


def _fetch(workdir: Workdir) -> None:
    _gradle(workdir, "cypherfixFetch")


def _remembered(workdir: Workdir, ask: Callable[[], Resolution]) -> Resolution:
    return workdir.remember(
        [workdir.read(path) for path in workdir.manifests.files], Resolution, ask
    )


def _rows(workdir: Workdir, *, relock: bool = False, env: dict[str, str] | None = None) -> Rows:
    locks = {p: workdir.read(p) for p in workdir.manifests.files if basename(p) == LOCKFILE}
    ran = _gradle(workdir, "cypherfixTree", *([_RELOCK] if relock and locks else []), env=env)
    for path, old in locks.items():
        if old and (new := workdir.read(path)) != old:
            workdir.write(path, laid_out_like(old, new or old))
    rows = defaultdict(list)
    for line in ran.output.splitlines():
        if line.startswith("cypherfix\t"):
            rows[line.split("\t")[1]].append(line.split("\t")[2:])
    return rows


def _read(workdir: Workdir, rows: Rows) -> Resolution:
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
    return Resolution(tree, projects)


def _gradle(workdir: Workdir, *arguments: str, env: dict[str, str] | None = None) -> CommandResult:
    workdir.seed(_CACHES, Prefetch(_fetch))
    ran = workdir.attempt("gradle", "--quiet", *arguments, env=env)
    if ran.failed:
        cause = ran.output.partition("* What went wrong:")[2].partition("* Try:")[0]
        told = CommandResult(
            ran.status, f"{ran.output}\n{' '.join(cause.split())}", 0, ran.exceeded
        )
        raise failure("gradle", told)
    return ran
