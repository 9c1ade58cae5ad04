"""Installs and upgrades with pnpm, and keeps its lockfile's format."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from codefix.packages.interface import Manifests, PackageError, Prefetch, Workdir
from codefix.packages.javascript.addresses import Addresses
from codefix.packages.javascript.client import Client
from codefix.packages.javascript.documents import styled_like
from codefix.packages.javascript.layout import NodeWorkspace
from codefix.packages.javascript.manifest import MANIFEST, PNPM_WORKSPACE
from cypherfix_core.lockfiles.javascript.graph import Copy, DependencyGraph, ManifestKey, PlannedPin
from cypherfix_core.lockfiles.javascript.pnpm import PnpmLock
from sandbox.interface import SCRATCH

_STANDALONE = "@pnpm/exe"
_HOOKS = ".pnpmfile.cjs"
_STORE = SCRATCH / "pnpm"
_METADATA = SCRATCH / "pnpm-metadata"
_OPTIONS = (f"--store-dir={_STORE}", "--reporter=append-only", "--config.engine-strict=false")
_NO_CODE = ("--ignore-scripts", "--ignore-pnpmfile")
# pnpm still asks the registry whenever its cache has no release that fits, such as a new fix.
_RESOLVE = ("--lockfile-only", "--no-frozen-lockfile", "--prefer-offline", *_NO_CODE)
_FORMAT = re.compile(r"^lockfileVersion: ['\"]?([\d.]+)", re.MULTILINE)
_WRITTEN_BY = {"5.3": "6.35.1", "5.4": "7.33.7", "6.0": "8.15.9", "6.1": "8.15.9"}
_SIGN_OF_10 = re.compile(r"Checksum: sha256-|^ +hash: \w{64}\b", re.MULTILINE)
_LOCKED_PNPM = re.compile(
    r"^    packageManagerDependencies:\s(?:\s{6,}.*\n)*?\s+version: (\d+\.\d+\.\d+)\s", re.MULTILINE
)
_SETTINGS_OF_11 = {"allowBuilds", "pmOnFail", "packageConfigs"}
_KNOWN_TO_9 = {"packages", "catalog", "catalogs"}
_HOOKS_CHECKSUM = re.compile(r"^pnpmfileChecksum: .*\n\s*", re.MULTILINE)
_ARCHIVE = re.compile(r"(?<=[\w=]), tarball: ([^\s,}]+)")
_REFRESHED = re.compile(r"^    (?:deprecated|libc): .*(?:\n {5,}.*|\n(?=\n+ {5}))*\n", re.MULTILINE)
_ENTRY = re.compile(r"^  \S.*:\n    resolution: .*(?:\n+    .*)*\n", re.MULTILINE)


class Pnpm(Client):
    settings = (".npmrc", PNPM_WORKSPACE, _HOOKS)
    env: ClassVar[Mapping[str, str]] = {"npm_config_verify_deps_before_run": "false"}
    override_tables: Sequence[tuple[str, tuple[str, ...]]] = (
        (PNPM_WORKSPACE, ("overrides",)),
        (MANIFEST, ("resolutions",)),
        (MANIFEST, ("pnpm", "overrides")),
    )

    @staticmethod
    def release_for(workspace: NodeWorkspace) -> str:
        lockfile = workspace.root.text("pnpm-lock.yaml")
        is_10 = _SIGN_OF_10.search(lockfile) or workspace.pnpm_settings.keys() - _KNOWN_TO_9
        usual = _WRITTEN_BY.get(_format(lockfile), "10" if is_10 else "9.15.9")
        if _SETTINGS_OF_11 & workspace.pnpm_settings.keys() and not workspace.manifest.pnpm:
            usual = "11"
        locked = _LOCKED_PNPM.findall(lockfile)
        version = workspace.version_of("pnpm") or [*locked, usual][0]
        # pnpm 11 needs a recent Node.js. This build has its own, but is not made of every release.
        return (
            f"'{_STANDALONE}@>=11.0.0-0 <={version}'" if version[:2] == "11" else f"pnpm@{version}"
        )

    def install(self, *options: str) -> None:
        self.workdir.seed(_STORE, Prefetch(_fetch_packages))
        frozen = "--frozen-lockfile" if self.lockfile else "--no-frozen-lockfile"
        self.run("pnpm", "install", frozen, "--prod=false", *_OPTIONS, *options)

    def graph(self) -> DependencyGraph:
        return PnpmLock(self.lockfile, self.text(self.lockfile)).graph(self.declared())

    def override_place(self, parent: Copy, alias: str) -> ManifestKey:
        is_in_yaml = self.document(PNPM_WORKSPACE).get("overrides")
        name, keys = self.override_tables[0 if is_in_yaml else -1]
        return ManifestKey(self.path(name), (*keys, f"{parent.name}@{parent.version}>{alias}"))

    def lock(self, pins: Sequence[PlannedPin]) -> None:
        before = {path: self.workdir.read(path) for path in self.workdir.manifests.files}
        self.declare(pins, exactly=True)
        for pin in pins:
            if isinstance(parent := pin.need.holder, Copy):
                self.put(self.override_place(parent, pin.need.alias), pin.exact)
        self.resolve()
        for path in before.keys() - {self.lockfile}:
            self.put_back(path, before[path])
        self.declare(pins, exactly=False)
        if any(pin.spec != pin.exact or isinstance(pin.need.holder, Copy) for pin in pins):
            self.resolve()

    def resolve(self) -> None:
        self.workdir.seed(_METADATA, Prefetch(_fetch_metadata, ages=True))
        self.run("pnpm", "install", *_RESOLVE, *_OPTIONS, env={"XDG_CACHE_HOME": str(_METADATA)})

    def finish(self, original: str) -> Sequence[str]:
        old, new = (text.replace("\r\n", "\n") for text in (original, self.text(self.lockfile)))
        if _format(new) != _format(old):
            raise PackageError(
                f"pnpm would turn {self.lockfile} from version {_format(old)} to {_format(new)}; "
                "name the pnpm that wrote it in `packageManager`",
                is_final=True,
            )
        new = _with_old_entries(old, _readdressed(Addresses(old), new))
        has_hooks = self.path(_HOOKS) in self.workdir.manifests.files
        if has_hooks:
            self._check_hooks_hold(old, new)
        if (checksum := _HOOKS_CHECKSUM.search(old)) and not _HOOKS_CHECKSUM.search(new):
            at = next(re.finditer(r"^(patchedDependencies|importers):|\Z", new, re.MULTILINE))
            new = new[: at.start()] + checksum[0] + new[at.start() :]
        self.save(self.lockfile, styled_like(original, new))
        return [f"{_HOOKS} was not run on the new releases."] if has_hooks else []

    def _check_hooks_hold(self, *lockfiles: str) -> None:
        old, new = (PnpmLock(self.lockfile, text).graph(()) for text in lockfiles)
        needs = [{(need.holder, need.alias) for need in graph.needs} for graph in (old, new)]
        both = set(old.copies) & set(new.copies)
        if changed := sorted(str(holder) for holder, _ in needs[0] ^ needs[1] if holder in both):
            raise PackageError(
                f"{_HOOKS} changes what {changed[0]} depends on, and is not run for an upgrade; "
                "upgrade this by hand",
                is_final=True,
            )


class Pnpm11(Pnpm):
    """From 11 on, settings and overrides are read from the workspace's file alone."""

    files_it_may_add = (PNPM_WORKSPACE,)
    env = {  # noqa: RUF012
        "pnpm_config_verify_deps_before_run": "false",
        "pnpm_config_pm_on_fail": "ignore",
        "pnpm_config_update_notifier": "false",
    }
    override_tables = ((PNPM_WORKSPACE, ("overrides",)),)


def client_for(manifests: Manifests) -> type[Pnpm]:
    is_recent = re.search(rf"{_STANDALONE}@| pnpm@(?!10)\d\d", manifests.fetch or "")
    return Pnpm11 if is_recent else Pnpm


def _fetch_packages(workdir: Workdir) -> None:
    client_for(workdir.manifests)(workdir).install(*_NO_CODE, "--config.enable-modules-dir=false")


def _fetch_metadata(workdir: Workdir) -> None:
    """A new override, even one of nothing, has pnpm look up every package, as an upgrade does."""
    pnpm = client_for(workdir.manifests)(workdir)
    pnpm.put(pnpm.override_place(Copy("nothing", "0.0.0"), "nothing"), "0.0.0")
    pnpm.resolve()


def _format(lockfile: str) -> str:
    return found[1] if (found := _FORMAT.search(lockfile)) else ""


def _readdressed(addresses: Addresses, lockfile: str) -> str:
    def usual(found: re.Match[str]) -> str:
        return f", tarball: {address}" if (address := addresses.like(found[1])) else ""

    return _ARCHIVE.sub(usual, lockfile)


def _with_old_entries(old: str, new: str) -> str:
    """pnpm refreshes every entry's deprecation, and its `libc`, which only some mirrors send."""
    entries = {_REFRESHED.sub("", entry): entry for entry in _ENTRY.findall(old)}
    return _ENTRY.sub(lambda entry: entries.get(_REFRESHED.sub("", entry[0]), entry[0]), new)
