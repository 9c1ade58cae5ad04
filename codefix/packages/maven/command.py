"""Runs `mvn`, and fills a local repository with all that `mvn test` needs offline."""

import re
from posixpath import dirname, join, normpath

from codefix.packages.interface import Workdir, failure
from codefix.packages.maven.poms import Poms
from sandbox.interface import CommandResult

DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"

# A short run is over before the optimising compiler has paid for itself.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_MVN = f'MAVEN_OPTS="{QUICK_START} $MAVEN_OPTS" mvn --batch-mode --no-transfer-progress'

# Maven notes which registry each file came from, and refuses it when that one is out of view.
# Under another name, it finds no notes.
UNTRACKED = "-Daether.enhancedLocalRepository.trackingFilename=untracked"

# Run once per node, so that the plug-in that prints the tree is not downloaded for every question,
# nor from a registry that a POM names. It leaves a command that copies the plug-in to a folder.
KEEP_DEPENDENCY_PLUGIN = f"""
{_MVN} --quiet -Dmaven.repo.local="$STORE/kept" {DEPENDENCY_PLUGIN}:help
find "$STORE/kept" -name _remote.repositories -delete
mkdir "$STORE/bin"
cat > "$STORE/bin/copy-dependency-plugin" <<END
#!/bin/sh
[ -e "\\$1" ] || cp -r "$STORE/kept" "\\$1"
END
chmod +x "$STORE/bin/copy-dependency-plugin"
"""

_BASE_FOLDER = re.compile(r"^\$\{(?:project\.)?basedir\}/")
_SOURCES = {
    "Probe": ("sourceDirectory", "src/main/java"),
    "ProbeTest": ("testSourceDirectory", "src/test/java"),
}
_OPTIONS = (
    "-Dtest=ProbeTest",
    "-DfailIfNoTests=false",
    "-Dsurefire.failIfNoSpecifiedTests=false",
    "-Dmaven.test.failure.ignore",
)
_PLAIN_GOALS = ("compiler:compile", "compiler:testCompile", "surefire:test")


def mvn(workdir: Workdir, *arguments: str, env: dict[str, str] | None = None) -> CommandResult:
    line = f'copy-dependency-plugin "$0" && {_MVN} -Dmaven.repo.local="$0" "$@"'
    return workdir.attempt("sh", "-c", line, str(workdir.store / "repository"), *arguments, env=env)


def install(workdir: Workdir) -> None:
    """Surefire and the compiler fetch parts of themselves only when they have something to do.

    So this runs the build on an empty class and an empty test. It stops at `test`, and therefore
    puts none of the project's own modules into the repository.
    """
    poms = Poms(workdir.read)
    for module in poms.reactor(workdir.manifests.files[0]):
        for name, (setting, usual) in _SOURCES.items():
            folder = _source_folder(poms, module, setting, usual)
            workdir.write(f"{folder}/{name}.java", f"public class {name} {{}}\n".encode())
    built = mvn(workdir, "--quiet", "--fail-at-end", *_OPTIONS, "test")
    if built.exceeded:
        raise failure("maven", built)
    if built.status:  # A plug-in may have missed a file that is no manifest, and ended the build.
        fetched = mvn(workdir, "--quiet", f"{DEPENDENCY_PLUGIN}:go-offline")
        if fetched.failed:
            raise failure("maven", fetched)
        mvn(workdir, "--quiet", "--fail-never", *_OPTIONS, *_PLAIN_GOALS)


def _source_folder(poms: Poms, module: str, setting: str, usual: str) -> str:
    named = (poms[path].text(f"build/{setting}") for path in poms.lineage(module))
    folder = _BASE_FOLDER.sub("", poms.expand(module, next(filter(None, named), usual)))
    place = normpath(join(dirname(module), folder))
    return join(dirname(module), usual) if place.startswith(("/", "..")) else place
