"""Shell lines that give sandboxes a `go` that is new enough, with its library compiled."""

import re

_VERSION = re.compile(r"1\.(\d{1,4})(?:\.(\d{1,4})|(beta|rc)(\d{1,4}))?", re.ASCII)
_FIRST_TO_INSIST = "1.21"  # before it, the `go` line was only advice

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
GOROOT="$(go env GOROOT)" exec "$(command -v go)" "\\$@"
END
chmod +x "$STORE/bin/go"
"""

# Go itself decides whether it is too old, and holds its download to the checksum database.
_FETCH_IF_NEWER = """
export GOTOOLCHAIN=local GOMODCACHE="$STORE/modules" GOFLAGS=-modcacherw
own=$(go env GOROOT)
printf 'module a\\ngo %s\\n' "$release" > go.mod
needed=$(GOTOOLCHAIN=auto go env GOROOT)
rm -rf go.mod "$GOMODCACHE/cache"
test "$needed" != "$own" || exit 0
export GOROOT="$needed" PATH="$needed/bin:$PATH"
"""


def keep_standard_library(*, is_whole: bool) -> str:
    """Precompiles the library, or only what `testing` needs of it."""
    packages = "std" if is_whole else "testing testing/internal/testdeps"
    return f"packages='{packages}'{_KEEP_COMPILED}"


def fetch_toolchain(language: str, *, is_whole: bool) -> str | None:
    """Fetches the release that a `go` line names, if the sandbox's own is older."""
    if order(language) < order(_FIRST_TO_INSIST):
        return None
    keep = keep_standard_library(is_whole=is_whole)
    return f"release={first_release(language)}{_FETCH_IF_NEWER}{keep}"


def first_release(language: str) -> str:
    return f"{language}.0" if language.count(".") == 1 and language[2:].isdigit() else language


def order(version: str) -> tuple[int, ...]:
    """1.22 < 1.22rc1 < 1.22.0. What is not a version comes first."""
    if not (found := _VERSION.fullmatch(version)):
        return ()
    minor, patch, stage, number = found.groups()
    rank = 3 if patch else (None, "beta", "rc").index(stage)
    return int(minor), rank, int(patch or number or 0)
