"""What a repository's own CI says of a commit."""

from collections.abc import Callable, Iterator
from http import HTTPStatus

from msgspec import Struct

from codefix.publishing.api import Api
from cypherfix_core.github.transport import RefusedError
from cypherfix_core.records.forges import CiStatus

_MEANINGS = {
    **dict.fromkeys(("success", "neutral", "skipped", "warning"), CiStatus.PASSED),
    **dict.fromkeys(("pending", "action_required", "stale"), CiStatus.PENDING),
}


class Run(Struct):
    """Of a check, a workflow or a job."""

    id: int = 0
    name: str | None = None
    conclusion: str | None = None
    path: str = ""  # a workflow's file
    event: str = ""

    @property
    def result(self) -> str:
        return self.conclusion or "pending"


class _Runs(Struct):
    check_runs: tuple[Run, ...] = ()
    workflow_runs: tuple[Run, ...] = ()
    jobs: tuple[Run, ...] = ()


class _Statuses(Struct):
    state: str
    total_count: int


class Ci:
    """Actions reports in check runs. Older services, and Gitea, report in commit statuses.

    A fine-grained token may not read check runs, but it may read the workflow runs behind them.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self._refusal = 0  # the status with which check runs were refused
        self._known: dict[str, CiStatus] = {}

    def of(self, commit: str) -> CiStatus:
        if commit not in self._known:
            results = [*_readable(self._check_runs, commit), *_readable(self._statuses, commit)]
            if self._refusal == HTTPStatus.FORBIDDEN:
                results += _readable(self._workflows, commit)
                results = results or [CiStatus.UNKNOWN]  # another service may have check runs
            self._known[commit] = max(results, key=list(CiStatus).index, default=CiStatus.NONE)
        return self._known[commit]

    def _check_runs(self, commit: str) -> Iterator[str]:
        if self._refusal:
            return
        try:
            for page in self._api.pages(f"/commits/{commit}/check-runs"):
                yield from (run.result for run in page.parsed(_Runs).check_runs)
        except RefusedError as error:
            if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
            self._refusal = error.status

    def _workflows(self, commit: str) -> Iterator[str]:
        return (run.result for run in _workflow_runs(self._api, commit))

    def _statuses(self, commit: str) -> Iterator[str]:
        statuses = self._api.get(f"/commits/{commit}/status").parsed(_Statuses)
        if statuses.total_count:  # with none at all, GitHub says "pending"
            yield statuses.state


def failed_jobs(api: Api, commit: str) -> Iterator[Run]:
    """Not those that were cancelled because another failed. Their workflow may still be running."""
    for run in _workflow_runs(api, commit):
        if _MEANINGS.get(run.result) is not CiStatus.PASSED:
            for page in api.pages(f"/actions/runs/{run.id}/jobs"):
                jobs = page.parsed(_Runs).jobs
                yield from (job for job in jobs if job.result in ("failure", "timed_out"))


def _workflow_runs(api: Api, commit: str) -> list[Run]:
    """The newest of each workflow and event, since a later run replaces an earlier one."""
    try:
        pages = api.pages("/actions/runs", head_sha=commit)
        runs = [run for page in pages for run in page.parsed(_Runs).workflow_runs]
    except RefusedError as error:
        if error.status != HTTPStatus.NOT_FOUND:  # as where Actions is turned off
            raise
        return []
    runs.sort(key=lambda run: run.id)
    return list({(run.path, run.event): run for run in runs}.values())


def _readable(source: Callable[[str], Iterator[str]], commit: str) -> list[CiStatus]:
    try:
        return [_MEANINGS.get(word, CiStatus.FAILED) for word in source(commit)]
    except RefusedError:
        return [CiStatus.UNKNOWN]
