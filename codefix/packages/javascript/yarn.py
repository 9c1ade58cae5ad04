"""Yarn 1 ("classic") and the later ones ("berry")."""

import json
import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from codefix.packages.interface import PackageError
from codefix.packages.javascript.addresses import Addresses
from codefix.packages.javascript.archives import in_berry_cache, in_offline_mirror
from codefix.packages.javascript.client import Client
from codefix.packages.javascript.documents import styled_like
from codefix.packages.javascript.layout import NodeWorkspace
from codefix.packages.javascript.manifest import BERRY_SETTINGS, MANIFEST
from cypherfix_core.lockfiles.javascript.graph import Copy, DependencyGraph, ManifestKey, PlannedPin
from cypherfix_core.lockfiles.javascript.yarn import YarnLock, format_of, with_old_bodies
from sandbox.interface import SCRATCH

BERRY = "@yarnpkg/cli-dist"
_WRITTEN_BY = {1: "1.22.22", 4: "2.4.2", 5: "3.1.1", 6: "3.8.7", 8: "4.9.4"}
_YARN_PATH = re.compile(r"^yarnPath: .*yarn-(\d+\.\d+\.\d+)\.c?js", re.MULTILINE)
_CLASSIC_ADDRESS = re.compile(r'(?<=^  resolved ")[^"]+', re.MULTILINE)
_BERRY_ADDRESS = re.compile(r'::__archiveUrl=([^"&]+)(?=")')
# They name code or folders of the repository, which an install does not see.
_LEFT_OUT = ("plugins", "yarnPath", "injectEnvironmentFiles")
_CACHE = SCRATCH / "yarn"


def release_for(workspace: NodeWorkspace) -> str:
    in_repository = _YARN_PATH.findall(workspace.root.text(BERRY_SETTINGS))
    usual = _WRITTEN_BY.get(format_of(workspace.root.text("yarn.lock")), "4")
    version = workspace.version_of("yarn") or [*in_repository, usual][0]
    return f"yarn@{version}" if version.startswith(("0.", "1.")) else f"{BERRY}@{version}"


class _Yarn(Client):
    override_tables = ((MANIFEST, ("resolutions",)),)
    _is_edited = False  # the lockfile is right, but not as Yarn would write it

    def graph(self) -> DependencyGraph:
        return self._read().graph(self.declared())

    def lock(self, pins: Sequence[PlannedPin]) -> None:
        self._ask(pins, exactly=True)
        self.resolve()
        self._is_edited = any(pin.spec != pin.exact for pin in pins)
        if self._is_edited:
            self._ask(pins, exactly=False)
            graph = self.graph()
            unused = set(graph.copies) - {need.copy for need in graph.needs}
            if any(Copy(pin.need.copy.name, pin.version) in unused for pin in pins):
                self._tidy()

    def _tidy(self) -> None:
        if self._is_edited:
            self.resolve()
            self._is_edited = False

    def _read(self) -> YarnLock:
        return YarnLock(self.lockfile, self.text(self.lockfile))

    def _ask(self, pins: Sequence[PlannedPin], *, exactly: bool) -> None:
        """Yarn takes the lockfile's word for what a locked package asks for."""
        self.declare(pins, exactly=exactly)
        lockfile = self._read()
        for pin in pins:
            if isinstance(parent := pin.need.holder, Copy):
                lockfile.ask(parent, pin.need.alias, pin.exact if exactly else pin.spec)
            if not exactly:
                lockfile.point(pin.need.alias, pin.spec, like=pin.exact)
        self.save(self.lockfile, str(lockfile))


class Classic(_Yarn):
    settings = (".npmrc", ".yarnrc")
    env = {"YARN_IGNORE_PATH": "1", "YARN_YARN_OFFLINE_MIRROR": "false"}  # noqa: RUF012
    _INSTALL = ("yarn", "install", "--non-interactive", "--ignore-engines", "--production=false")

    def install(self) -> None:
        archives = in_offline_mirror(self._read()) if self.lockfile else []
        self.workdir.share(_CACHE, archives)
        self.run("mkdir", "-p", str(_CACHE))
        mirror = {"YARN_YARN_OFFLINE_MIRROR": str(_CACHE)} if archives else {}
        self.run(*self._INSTALL, "--frozen-lockfile", env=mirror)

    def override_place(self, parent: Copy, alias: str) -> ManifestKey:
        return ManifestKey(self.path(MANIFEST), ("resolutions", f"**/{parent.name}/{alias}"))

    def finish(self, original: str) -> Sequence[str]:
        self._tidy()
        addresses = Addresses(original)
        text = self.text(self.lockfile).replace("\r\n", "\n")
        text = _CLASSIC_ADDRESS.sub(lambda found: addresses.like(found[0]) or found[0], text)
        text = with_old_bodies(YarnLock(self.lockfile, original), text)
        self.save(self.lockfile, styled_like(original, text))
        return []

    def resolve(self) -> None:
        hooks = {"NODE_OPTIONS": f"--require={self.script('only-resolve.cjs')}"}
        # Without --force it may leave the lockfile as it was given.
        self.run(*self._INSTALL, "--ignore-scripts", "--force", "--no-bin-links", env=hooks)


class Berry(_Yarn):
    settings = (BERRY_SETTINGS,)
    # Plug'n'Play would tie the install to the folder that it was made in.
    env = {  # noqa: RUF012
        "YARN_IGNORE_PATH": "1",
        "YARN_NODE_LINKER": "node-modules",
        "YARN_ENABLE_TELEMETRY": "0",
        "YARN_ENABLE_GLOBAL_CACHE": "1",
        "YARN_GLOBAL_FOLDER": str(_CACHE),
    }

    def install(self) -> None:
        # The lockfile has a checksum of each `file:` folder, of which only the manifest is here.
        is_frozen = bool(self.lockfile) and "@file:" not in self.text(self.lockfile)
        self.workdir.share(_CACHE, in_berry_cache(self.text(self.lockfile)))
        self._install(is_frozen=is_frozen)

    def override_place(self, parent: Copy, alias: str) -> ManifestKey:
        selector = f"{parent.name}@npm:{parent.version}/{alias}"
        return ManifestKey(self.path(MANIFEST), ("resolutions", selector))

    def finish(self, original: str) -> Sequence[str]:
        self._tidy()
        text = self.text(self.lockfile)
        if format_of(text) != format_of(original):
            raise PackageError(
                f"Yarn would turn {self.lockfile} from version {format_of(original)} to "
                f"{format_of(text)}; name the Yarn that wrote it in `packageManager`",
                is_final=True,
            )
        addresses = Addresses(unquote(original))

        def usual(found: re.Match[str]) -> str:
            address = addresses.like(unquote(found[1]))
            return f"::__archiveUrl={quote(address, safe='')}" if address else ""

        self.save(self.lockfile, styled_like(original, _BERRY_ADDRESS.sub(usual, text)))
        return []

    def resolve(self) -> None:
        is_2 = format_of(self.text(self.lockfile)) < 5
        self._install("--skip-builds" if is_2 else "--mode=update-lockfile", is_frozen=False)

    def _install(self, *options: str, is_frozen: bool) -> None:
        path, settings = self.path(BERRY_SETTINGS), self.document(BERRY_SETTINGS)
        original = self.text(path)
        self.save(path, json.dumps({k: v for k, v in settings.items() if k not in _LEFT_OUT}))
        env = {
            "YARN_ENABLE_IMMUTABLE_INSTALLS": str(int(is_frozen)),
            "YARN_ENABLE_STRICT_SETTINGS": "0",  # a plugin may have had settings of its own
        }
        try:
            self.run("yarn", "install", *options, env=env)
        finally:
            self.save(path, original)
