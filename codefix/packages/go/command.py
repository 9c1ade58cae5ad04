"""Runs `go`, and spares it compiling the standard library in every sandbox."""

from codefix.packages.interface import Site
from sandbox.interface import Ran

_FEW_FILES = 10

# Run once per node and toolchain, with no repository in view. Go wants a build cache that it can
# write to, so the `go` that this leaves gives each sandbox its own, made of links to the kept one.
# Go would trim the links to old files, unless trim.txt says that it just has.
_KEEP_COMPILED = """
GOCACHE="$STORE/compiled" go build $packages
mkdir "$STORE/bin"
cat > "$STORE/bin/go" <<END
#!/bin/sh
cache="\\${GOCACHE:-\\$HOME/.cache/go-build}"
if [ ! -e "\\$cache" ] && mkdir -p "\\$cache"; then
    cp -rs "$STORE"/compiled/?? "\\$cache" && date +%s > "\\$cache/trim.txt"
fi
exec "$(command -v go)" "\\$@"
END
chmod +x "$STORE/bin/go"
"""


def keep_standard_library(source_files: int) -> str:
    """A shell line. All of the library takes three times as long as the part that tests need."""
    packages = "std" if source_files > _FEW_FILES else "testing testing/internal/testdeps"
    return f"packages='{packages}'{_KEEP_COMPILED}"


def go(site: Site, *arguments: str, workspace: bool = False) -> str:
    return site.run("go", *arguments, env=_environment(site, workspace))


def go_succeeds(site: Site, *arguments: str) -> bool:
    return site.attempt("go", *arguments, env=_environment(site, workspace=False)).status == 0


def look_up(site: Site, *arguments: str) -> Ran:
    """`go list -m`, away from the module, whose `replace` lines make any version seem to exist."""
    line, env = 'cd "$0" && exec go list -m "$@"', _environment(site, workspace=False)
    return site.attempt("sh", "-c", line, str(site.store), *arguments, env=env)


def _environment(site: Site, workspace: bool) -> dict[str, str]:
    return {
        "GOMODCACHE": str(site.store / "modules"),
        "GOFLAGS": "-modcacherw",
        "GOTOOLCHAIN": "local",
        "GOWORK": "" if workspace else "off",
    }
