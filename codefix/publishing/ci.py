"""What a repository's own CI says of a commit."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from codefix.publishing.api import Api
from cypherfix_core.github.transport import RefusedError
from cypherfix_core.records.forges import CiStatus

_MEANINGS = {
    **dict.fromkeys(("success", "neutral", "skipped", "warning"), CiStatus.PASSED),
    **dict.fromkeys(("pending", "action_required", "stale"), CiStatus.PENDING),
}


class _Run(Struct):
    conclusion: str | None = None


class _Runs(Struct):
    check_runs: list[_Run]


class _Statuses(Struct):
    state: str
    total_count: int


class Ci:
    """Actions reports in check runs. Older services, and Gitea, report in commit statuses."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._has_check_runs = True
        self._known: dict[str, CiStatus] = {}

    def of(self, commit: str) -> CiStatus:
        if commit not in self._known:
            results = [*_readable(self._check_runs, commit), *_readable(self._statuses, commit)]
            self._known[commit] = max(results, key=list(CiStatus).index, default=CiStatus.NONE)
        return self._known[commit]

    def _check_runs(self, commit: str) -> Iterator[str]:
        if not self._has_check_runs:
            return
        try:
            for page in self._api.pages(f"/commits/{commit}/check-runs"):
                yield from (run.conclusion or "pending" for run in page.parsed(_Runs).check_runs)
        except RefusedError as error:
            if error.status != 404:
                raise
            self._has_check_runs = False

    def _statuses(self, commit: str) -> Iterator[str]:
        statuses = self._api.get(f"/commits/{commit}/status").parsed(_Statuses)
        if statuses.total_count:  # with none at all, GitHub says "pending"
            yield statuses.state


def _readable(source: Callable[[str], Iterator[str]], commit: str) -> list[CiStatus]:
    try:
        return [_MEANINGS.get(word, CiStatus.FAILED) for word in source(commit)]
    except RefusedError:
        return [CiStatus.UNKNOWN]
