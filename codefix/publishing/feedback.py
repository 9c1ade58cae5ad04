"""What a pull request's reviewers and its CI say should change, made fit for a model to read."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from codefix.publishing.ci import failed_jobs
from codefix.publishing.comments import Comment, Comments
from codefix.publishing.pace import RateLimiter
from codefix.publishing.pull_requests import Pull
from codefix.publishing.review_api import ReviewApi
from codefix.publishing.reviews import unresolved
from cypherfix_core.errors import CypherFixError
from cypherfix_core.github.transport import LimitedError, RefusedError
from cypherfix_core.home import Home
from cypherfix_core.masking import mask
from cypherfix_core.prose import counted, cut, visible
from cypherfix_core.records.changes import Feedback
from cypherfix_core.settings import Settings

MAX_COMMENTS = 30
MAX_COMMENT_CHARS = 1500
MAX_LOG_CHARS = 6000
MAX_LOG_LINE_CHARS = 400

_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_STEP_FAILED = re.compile(r"##\[error\]|Failure - Main ")  # GitHub's runner, and Gitea's


class _Reader(Struct, frozen=True):
    api: ReviewApi
    secrets: Sequence[str]
    tell: Callable[[str], object]

    def comments(self, number: int) -> tuple[str, ...]:
        authors = Comments(self.api)
        try:
            every = unresolved(self.api, number)
            found = [one for one in every if authors.is_by_writer(one)]
        except RefusedError as error:
            self.tell(f"Could not read the review comments: {error}")
            return ()
        if others := len(every) - len(found):
            self.tell(f"Left out {counted(others, 'comment')} by someone who may not write.")
        if len(found) > MAX_COMMENTS:
            self.tell(f"Took the first {MAX_COMMENTS} of {len(found)} review comments.")
        return tuple(self._quoted(one) for one in found[:MAX_COMMENTS])

    def ci_log(self, commit: str) -> str:
        try:
            if not (job := next(failed_jobs(self.api, commit), None)):
                return ""
            log = self.api.log_end(job.id)
        except CypherFixError as error:
            self.tell(f"Could not read the CI's log, which needs Actions: read. {error}")
            return ""
        name = cut(mask(visible(job.name or ""), self.secrets), MAX_LOG_LINE_CHARS)
        return f"Job: {name}\n{useful_end(log, self.secrets)}"

    def _quoted(self, comment: Comment) -> str:
        who = (comment.user.login if comment.user else "") + (
            comment.place and f" on {comment.place}"
        )
        body = mask(visible(comment.body), self.secrets).strip()
        return cut(f"{visible(who)}: {body}", MAX_COMMENT_CHARS)


def read_feedback(
    home: Home, settings: Settings, slug: str, number: int, tell: Callable[[str], object]
) -> Feedback:
    """The unresolved comments of those who may write, and the end of a failed job's log.

    `tell` hears of what was left out, or could not be read.
    """
    pace = RateLimiter(home, settings.forge)
    api = ReviewApi(settings.forge, slug, pace)
    reader = _Reader(api, settings.secrets, tell)
    try:
        commit = api.get(f"/pulls/{number}").parsed(Pull).head.sha
        return Feedback(comments=reader.comments(number), ci_log=reader.ci_log(commit))
    except LimitedError:
        raise CypherFixError(f"{slug}: must wait for {pace.waiting_for()}; try then") from None


def useful_end(log: str, secrets: Sequence[str]) -> str:
    """Up to the last error, since what follows is the runner cleaning up."""
    plain = visible(_TERMINAL_CODE.sub("", _TIMESTAMP.sub("", log)))
    lines = mask(plain, secrets).splitlines()  # before any cut, which could split a secret
    errors = [index for index, line in enumerate(lines) if _STEP_FAILED.search(line)]
    lines = lines[: errors[-1] + 1] if errors else lines
    text = "\n".join(cut(line, MAX_LOG_LINE_CHARS) for line in lines if line.strip())
    return text if len(text) <= MAX_LOG_CHARS else text[-MAX_LOG_CHARS:].partition("\n")[2]
