"""Lists a repository's scanners, and runs one. A failure is never a clean result."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from codefix.gate.rescan.scanners.command import ScanCommand
from codefix.gate.rescan.scanners.interface import ScanError, Scanner, ScanResult
from codefix.gate.rescan.scanners.semgrep import Semgrep
from codefix.packages.installs import Installs
from codefix.packages.interface import PackageError
from cypherfix_core.masking import mask
from cypherfix_core.records.repositories import Repository, Tree
from sandbox.interface import SCRATCH, Sandbox, SandboxSetup

DEADLINE_SECONDS = 600.0

_REPORT, _PRINTED = SCRATCH / "report.sarif", SCRATCH / "printed.sarif"
_FOUND_SOMETHING = 1  # the exit status by which most linters say so
_READ_CHARACTERS = 100_000


def scanners_of(repository: Repository) -> tuple[Scanner, ...]:
    rules, line = repository.semgrep_rules, repository.scan_command
    return (*([Semgrep(rules)] if rules else []), *([ScanCommand(line)] if line else []))


def run_scanner(
    scanner: Scanner,
    targets: Sequence[str],
    tree: Tree,
    installs: Installs,
    sandboxed: Callable[[SandboxSetup], AbstractContextManager[Sandbox]],
) -> ScanResult:
    """`tree` is the one before the change, so that the change cannot choose what is installed."""
    try:
        with sandboxed(scanner.setup(installs, tree)) as sandbox:
            return _run(scanner.command(sandbox, targets), sandbox)
    except PackageError as error:
        return ScanResult(problem=f"could not be installed ({error})")
    except ScanError as error:
        return ScanResult(problem=str(error))


def _run(command: Sequence[str], sandbox: Sandbox) -> ScanResult:
    from codefix.gate.rescan.scanners.sarif import read_scan  # most repositories name no scanner

    redirected = ["sh", "-c", f'"$@" >{_PRINTED}', "sh", *command]
    ran = sandbox.run(redirected, env={"SARIF": str(_REPORT)}, seconds=DEADLINE_SECONDS)
    if ran.exceeded:
        raise ScanError(f"passed the sandbox's {ran.exceeded} limit")
    said = _gist(ran.output)
    try:
        scan = read_scan(sandbox.collect(_REPORT) or sandbox.collect(_PRINTED) or b"")
    except ScanError as error:
        ended = f" (exit status {ran.status}{said})" if ran.status else ""
        raise ScanError(f"{error}{ended}") from None
    if ran.status and not (ran.status == _FOUND_SOMETHING and (scan.hits or scan.complaints)):
        said = said or "".join(_gist(complaint.text) for complaint in scan.complaints[:1])
        raise ScanError(f"failed (exit status {ran.status}{said})")
    return scan


def _gist(output: str) -> str:
    lines = mask(output[-_READ_CHARACTERS:]).strip().splitlines()
    errors = [line for line in lines if "error" in line.lower()]
    return "".join(f": {line.strip()[:200]}" for line in (errors or lines)[:1])
