"""What the sessions on one machine share: mirrors, toolchains, the base's results and index."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from codefix.gate.interface import BaseTests, Suite
from codefix.gate.rescan.scanners.interface import Scanner, ScanResult
from codefix.gate.suites.running import run_base_tests
from codefix.git.base import Base
from codefix.git.command import GitError
from codefix.git.mirror import Mirror, Pack
from codefix.git.refs import list_refs, require_source_of_actions
from codefix.index.questions import Overlay, Question
from codefix.workspace.config import NodeConfig
from codefix.workspace.factory import SandboxFactory
from cypherfix_core.records.forges import Forge
from cypherfix_core.reports.scan import FileScan, scan_file
from sandbox.selection import toolchain_for
from sandbox.toolchain import Toolchain

if TYPE_CHECKING:
    from codefix.index.index import Index

SCANS_KEPT = 256

T = TypeVar("T")


class SharedWork(Protocol):
    """A `Node`, which may be in another process."""

    def prepare(self, base: Base) -> Toolchain: ...

    def scan(self, path: str, content: bytes) -> FileScan: ...

    def base_tests(self, base: Base, suite: Suite) -> BaseTests: ...

    def base_scan(self, base: Base, scanner: Scanner, targets: tuple[str, ...]) -> ScanResult: ...

    def look_up(self, base: Base, question: Question, overlay: Overlay) -> str: ...

    def action_refs(self, base: Base, slug: str) -> dict[str, str]: ...


class Node:
    """Works each answer out once, however many threads ask for it at the same moment."""

    def __init__(
        self, config: NodeConfig, forge: Forge, from_head: Callable[[Base], Pack] | None = None
    ) -> None:
        self._config = config
        self._forge = forge
        self._from_head = from_head  # None on the head itself
        self._answers: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()
        self._scan = lru_cache(SCANS_KEPT)(scan_file)
        self._scanning = threading.Lock()
        self._checkouts = ExitStack()  # they go when the campaign's work folder does

    def prepare(self, base: Base) -> Toolchain:
        """Makes the base available for checkouts, and says what runs its tests."""
        return self._once(self._prepare, base)

    def scan(self, path: str, content: bytes) -> FileScan:
        with self._scanning:
            return self._scan(path, content)

    def base_tests(self, base: Base, suite: Suite) -> BaseTests:
        return self._once(self._base_tests, base, suite)

    def base_scan(self, base: Base, scanner: Scanner, targets: tuple[str, ...]) -> ScanResult:
        return self._once(self._base_scan, base, scanner, targets)

    def look_up(self, base: Base, question: Question, overlay: Overlay) -> str:
        index = self._once(self._index, base)
        answer = index.answer(question, overlay)
        self._once(_parse_ahead, index)  # while the model reads the answer
        return answer

    def action_refs(self, base: Base, slug: str) -> dict[str, str]:
        """Asked here, so that the forge's credential stays away from sessions and sandboxes."""
        require_source_of_actions(self._forge, base.repository)
        return self._once(list_refs, self._config.work, self._forge, slug)

    def _index(self, base: Base) -> "Index":
        from codefix.index.index import Index  # only an agent needs one

        self.prepare(base)
        return Index(self._checkouts.enter_context(self._config.check_out(base)))

    def _prepare(self, base: Base) -> Toolchain:
        self._fetch(base)
        return self._once(toolchain_for, self._config.sandbox, base.repository)

    def _fetch(self, base: Base) -> None:
        """The head sends what only it can reach: one of its own folders, or what needs its keys."""
        mirror = Mirror(self._config.mirrors, base.repository)
        if self._from_head is None:
            mirror.ensure(base.commit, self._forge)
            return
        if not base.repository.url.startswith("/"):
            with suppress(GitError):
                mirror.ensure(base.commit, self._forge)
        if not mirror.has(base.commit):
            mirror.receive(self._from_head(base))

    def _base_tests(self, base: Base, suite: Suite) -> BaseTests:
        sandboxes = SandboxFactory(self._config, base, self.prepare(base))
        return run_base_tests(suite, lambda: sandboxes.for_suite(suite))

    def _base_scan(self, base: Base, scanner: Scanner, targets: tuple[str, ...]) -> ScanResult:
        return SandboxFactory(self._config, base, self.prepare(base)).scan(scanner, targets)

    def _once(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        mine: Future[T] = Future()
        with self._lock:
            answer: Future[T] = self._answers.setdefault((compute, *arguments), mine)
        if answer is mine:
            try:
                mine.set_result(compute(*arguments))
            except BaseException as error:
                mine.set_exception(error)
        return answer.result()


def _parse_ahead(index: "Index") -> None:
    threading.Thread(target=index.parse_ahead, daemon=True).start()
