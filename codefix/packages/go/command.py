"""Runs `go`, and spares it compiling the standard library in every sandbox."""

from codefix.packages.interface import Site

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


def try_go(site: Site, *arguments: str) -> str | None:
    """None when it fails."""
    ran = site.attempt("go", *arguments, env=_environment(site, workspace=False))
    return None if ran.status or ran.exceeded else ran.output


def _environment(site: Site, workspace: bool) -> dict[str, str]:
    return {
        "GOMODCACHE": str(site.store / "modules"),
        "GOFLAGS": "-modcacherw",
        "GOTOOLCHAIN": "local",
        "GOWORK": "" if workspace else "off",
    }
