"""Raises one module in go.mod and go.sum."""

import re
from collections.abc import Iterator

from codefix.packages.choices import clearing, side_effects
from codefix.packages.go.command import go, go_succeeds, look_up
from codefix.packages.go.files import GoMod
from codefix.packages.goal import Goal
from codefix.packages.interface import PackageError, Site
from codefix.packages.site import failure
from sandbox.interface import Ran

_MAJOR_IN_PATH = re.compile(r"(?:^gopkg\.in/.*\.|/)v(\d+)$")
_FORMAT = "-f=listed: {{.Version}}{{range .Versions}} {{.}}{{end}}"


def raise_module(site: Site, goal: Goal, version: str) -> Iterator[str]:
    before, at_first = GoMod.at(site), _read(site)
    release = _release(site, goal, version)
    was_tidy = _is_tidy(site)
    replacements = [
        one
        for one in before.replacements
        if (one.new, one.new_version) == (goal.name, version)
        and one is before.replacement_of(one.old)
    ]
    for one in replacements:
        old = f"{one.old}@{one.old_version}".removesuffix("@")
        go(site, "mod", "edit", f"-replace={old}={goal.name}@{release}")
        yield f"The `replace` line for {one.old} decides its version, so that line was raised."
    if not replacements:
        go(site, "get", "--", f"{goal.name}@{release}")
    if was_tidy:
        go(site, "mod", "tidy")
    else:  # Tidying would change unrelated lines. This only adds the checksums that a build needs.
        go(site, "list", "-mod=mod", "-e", "-deps", "-test", "-f=", "./...")
    yield from _keep_language(site, before)
    for path, content in at_first.items():
        if b"\r\n" in content:
            site.write(path, re.sub(rb"\r?\n", b"\r\n", site.read(path) or b""))
    after = GoMod.at(site)
    if goal.name in after.requirements.keys() - before.requirements.keys():
        yield f"Other modules bring in {goal.name}, so go.mod now requires it to set its version."
    yield from side_effects(before.built(), after.built(), goal.name)


def _release(site: Site, goal: Goal, version: str) -> str:
    target = "v" + goal.target(version).removeprefix("v")
    major = target[1:].partition(".")[0]
    in_path = _MAJOR_IN_PATH.search(goal.name)
    if not in_path or major in (in_path[1], "0"):
        # Go adds "+incompatible" where it belongs, and knows pseudo-versions that it does not list.
        if releases := _listed(look_up(site, _FORMAT, "--", f"{goal.name}@{target}")):
            return releases[0]
        ran = look_up(site, "-versions", _FORMAT, "--", goal.name)
        if ran.status:
            raise failure("go", ran)
        releases = _listed(ran)
        if in_path or major in ("0", "1") or any(one.startswith(f"v{major}.") for one in releases):
            return clearing(goal, version, releases)[0]
    raise PackageError(
        f"the fix is in {target}, which has another import path than {goal.name}: "
        "every import of it has to change"
    )


def _listed(ran: Ran) -> list[str]:
    """Go's own messages may come before or after."""
    return " ".join(re.findall(r"^listed: (.*)", ran.output, re.MULTILINE)).split()


def _is_tidy(site: Site) -> bool:
    """`go mod tidy -diff` would tell, but only since Go 1.23."""
    before = _read(site)
    succeeded = go_succeeds(site, "mod", "tidy")
    after = _read(site)
    for path, content in before.items():
        if after[path] != content:
            site.write(path, content)
    return succeeded and all(before[path].split() == after[path].split() for path in before)


def _keep_language(site: Site, before: GoMod) -> Iterator[str]:
    after = GoMod.at(site)
    if after.toolchain and not before.toolchain:
        go(site, "mod", "edit", "-toolchain=none")
    if after.language and not before.language:
        go(site, "mod", "edit", "-go=none")
    elif after.language != before.language:
        yield f"It needs Go {after.language}, so the `go` line rose from {before.language}."


def _read(site: Site) -> dict[str, bytes]:
    """The module's own go.mod and go.sum."""
    return {path: site.read(path) or b"" for path in site.manifests.files[:2]}
