"""Runs `mvn` on a local repository in the workdir's store."""

from pathlib import PurePosixPath

from codefix.packages.interface import Workdir
from codefix.packages.maven.bytecode import KEEP_JAVA_NEEDED
from sandbox.interface import CommandResult

DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"

# A short run is over before the optimising compiler has paid for itself.
# It names no garbage collector, as Java refuses a second one from .mvn/jvm.config.
QUICK_START = "-XX:TieredStopAtLevel=1"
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
{KEEP_JAVA_NEEDED}"""


def repository_of(workdir: Workdir) -> PurePosixPath:
    return workdir.store / "repository"


def mvn(workdir: Workdir, *arguments: str, env: dict[str, str] | None = None) -> CommandResult:
    line = f'copy-dependency-plugin "$0" && {_MVN} -Dmaven.repo.local="$0" "$@"'
    return workdir.attempt("sh", "-c", line, str(repository_of(workdir)), *arguments, env=env)


def forget_failures(workdir: Workdir) -> None:
    """Maven would not try those downloads again for a day."""
    workdir.run("find", str(repository_of(workdir)), "-name", "*.lastUpdated", "-delete")
