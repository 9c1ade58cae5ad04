"""Raises one module in go.mod and go.sum, or makes go.sum follow an edited go.mod."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from codefix.packages.choices import clearing, side_effects
from codefix.packages.go.command import Module, checksummed_versions, parse, share_downloads
from codefix.packages.go.layout import dependents_among
from codefix.packages.go.toolchain import first_release, order
from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError, Workdir, failure
from cypherfix_core.prose import listed
from sandbox.interface import CommandResult

_MAJOR_IN_PATH = re.compile(r"(?:^gopkg\.in/.*\.|/)v(\d+)$")
_UNLESS_RETRACTED = ("-retracted", "-f=listed: {{if not .Retracted}}{{.Version}}{{end}}")
_ALL_RELEASES = ("-versions", "-f=listed:{{range .Versions}} {{.}}{{end}}")
_LIST_PACKAGES = ("-e", "-deps", "-test", "-f=", "./...")
_GO_LINE = re.compile(rb"^([ \t]*go[ \t]+)\S+", re.MULTILINE)


class _Change:
    """Notes how a module is before a change, so that it is left in the same style."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.before = module.read()
        self._at_first = module.contents()
        self._was_tidy = _is_tidy(module)

    def settle(self) -> list[str]:
        if self._was_tidy:
            self.module.go("mod", "tidy")
        else:  # Tidying would change unrelated lines. This only adds what a build needs.
            self.module.go("list", "-mod=mod", *_LIST_PACKAGES)
        return _keep_style(self.module, self._at_first)


def upgrade_module(workdir: Workdir, goal: UpgradeGoal, version: str) -> Iterator[str]:
    module = Module(workdir)
    release = _release(module, goal, version)
    share_downloads(workdir)
    change = _Change(module)
    dependents = {one: _Change(one) if _loads(one) else None for one in _dependents(workdir)}
    before = change.before
    replacements = [
        one
        for one in before.replacements
        if (one.new, one.new_version) == (goal.name, version)
        and one is before.replacement_of(one.old)
    ]
    for one in replacements:
        old = f"{one.old}@{one.old_version}".removesuffix("@")
        module.go("mod", "edit", f"-replace={old}={goal.name}@{release}")
        yield f"The `replace` line for {one.old} decides its version, so that line was raised."
    if not replacements:
        module.go("get", "--", f"{goal.name}@{release}")
    yield from change.settle()
    after = module.read()
    if goal.name in after.requirements.keys() - before.requirements.keys():
        yield f"Other modules bring in {goal.name}, so go.mod now requires it to set its version."
    yield from side_effects(before.built(), after.built(), goal.name)
    yield from _follow(list(filter(None, dependents.values())), {*after.built()})
    if left := [one.go_mod for one, its in dependents.items() if its is None]:
        yield f"Left as it is, since it is vendored or does not load: {listed(left)}."
    yield from _raise_workspaces(workdir)
    share_downloads(workdir)  # the new ones, for the install that follows


def _dependents(workdir: Workdir) -> list[Module]:
    paths = (path for path in workdir.manifests.files if basename(path) == "go.mod")
    modules = {dirname(path) or ".": parse(workdir.read(path)) for path in paths}
    return [Module(workdir, one) for one in dependents_among(modules, workdir.manifests.root)]


def _loads(module: Module) -> bool:
    is_vendored = module.workdir.read(f"{module.folder}/vendor/modules.txt") is not None
    return not is_vendored and not module.attempt("list", *_LIST_PACKAGES).failed


def _follow(dependents: list[_Change], told: set[tuple[str, str]]) -> Iterator[str]:
    """Go refuses to build a module whose go.mod is behind that of one that it takes."""
    for change in dependents:
        module, at_first = change.module, change.module.contents()
        notes = change.settle()
        if module.contents() != at_first:
            yield f"{module.go_mod} takes this module from its folder, and changed with it."
            yield from notes
            yield from side_effects({*change.before.built(), *told}, module.read().built())


def _raise_workspaces(workdir: Workdir) -> Iterator[str]:
    """Go refuses a go.work whose `go` line is below that of a module in it."""
    for path in (path for path in workdir.manifests.files if basename(path) == "go.work"):
        work = parse(content := workdir.read(path) or b"")
        used = (Module(workdir, f"{dirname(path) or '.'}/{one}") for one in work.single("use"))
        changed = (one.go_mod for one in used if one.go_mod in workdir.manifests.files)
        needed = max((parse(workdir.read(one)).language for one in changed), key=order, default="")
        if work.language and order(needed) > max(order(work.language), order("1.21rc0")):
            workdir.write(path, _GO_LINE.sub(rb"\g<1>" + needed.encode(), content, count=1))
            yield f"The `go` line of {path} rose to {needed} with it."


def update_go_sum(workdir: Workdir) -> None:
    """Without the module's code, `go mod tidy` would drop every requirement."""
    module = Module(workdir)
    before, at_first = module.read(), module.contents()
    sums = at_first[module.go_sum]
    new = [
        path
        for path, version in before.requirements.items()
        if version not in checksummed_versions(sums, path) and not before.replacement_of(path)
    ]
    module.go("list", "-mod=mod", "-m", "all")  # raises what the new versions need higher
    now = module.read()
    if new := [f"{path}@{now.requirements[path]}" for path in new if path in now.requirements]:
        module.go("get", "--", *new)  # adds the modules that their top packages import
    if needed := module.read().requirements:
        module.go("mod", "download", "--", *(needed if now.lists_every_module else ["all"]))
    _keep_style(module, at_first)


def _release(module: Module, goal: UpgradeGoal, version: str) -> str:
    target = "v" + goal.target(version).removeprefix("v")
    major = target[1:].partition(".")[0]
    in_path = _MAJOR_IN_PATH.search(goal.name)
    if not in_path or major in (in_path[1], "0"):
        # Go adds "+incompatible" where it belongs, and knows pseudo-versions that it does not list.
        if releases := _listed(module.look_up(*_UNLESS_RETRACTED, "--", f"{goal.name}@{target}")):
            return releases[0]
        ran = module.look_up(*_ALL_RELEASES, "--", goal.name)
        if ran.status:
            raise failure("go", ran)
        releases = _listed(ran)
        if in_path or major in ("0", "1") or any(one.startswith(f"v{major}.") for one in releases):
            return clearing(goal, version, releases)[0]
    raise PackageError(
        f"the fix is in {target}, which has another import path than {goal.name}: "
        "every import of it has to change"
    )


def _listed(ran: CommandResult) -> list[str]:
    """Go's own messages may come before or after."""
    return " ".join(re.findall(r"^listed: (.*)", ran.output, re.MULTILINE)).split()


def _is_tidy(module: Module) -> bool:
    """`go mod tidy -diff` would tell, but only since Go 1.23."""
    before = module.contents()
    succeeded = not module.attempt("mod", "tidy").failed
    after = module.contents()
    for path, content in before.items():
        if after[path] != content:
            module.workdir.write(path, content)
    return succeeded and all(before[path].split() == after[path].split() for path in before)


def _keep_style(module: Module, at_first: dict[str, bytes]) -> list[str]:
    """Undoes what Go changes unasked, and returns a note on what had to change."""
    before, after, notes = parse(at_first[module.go_mod]), module.read(), []
    if after.language and not before.language:
        module.go("mod", "edit", "-go=none")
    elif before.language != after.language == first_release(before.language):
        notes.append(f"The `go` line now spells out {after.language}, as the new version's does.")
    elif after.language != before.language:
        notes.append(
            f"It needs Go {after.language}, so the `go` line of {module.go_mod} rose from "
            f"{before.language}: check the Go that your CI and images build with."
        )
    if after.toolchain != before.toolchain:
        is_enough = order(before.toolchain.removeprefix("go")) > order(after.language)
        module.go("mod", "edit", f"-toolchain={before.toolchain if is_enough else 'none'}")
        if before.toolchain and not is_enough:
            notes.append(f"That overtakes `toolchain {before.toolchain}`, which was removed.")
    for path, content in at_first.items():
        if b"\r\n" in content:
            module.workdir.write(path, re.sub(rb"\r?\n", b"\r\n", module.contents()[path]))
    return notes
