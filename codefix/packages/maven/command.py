"""Runs `mvn`."""

from codefix.packages.interface import Site
from sandbox.interface import Ran

DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"

# A short run is over before the optimising compiler has paid for itself.
_QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_MVN = f'MAVEN_OPTS="{_QUICK_START} $MAVEN_OPTS" mvn --batch-mode --no-transfer-progress'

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


def mvn(site: Site, *arguments: str, env: dict[str, str] | None = None) -> Ran:
    line = f'copy-dependency-plugin "$0" && {_MVN} -Dmaven.repo.local="$0" "$@"'
    return site.attempt("sh", "-c", line, str(site.store / "repository"), *arguments, env=env)
