"""Opens and updates one repository's pull requests, through GitHub's API."""

from collections.abc import Iterator
from contextlib import contextmanager

from github import Auth, Github, GithubException, GithubRetry
from github.PullRequest import PullRequest
from requests import RequestException

from cypherfix_core.errors import CypherFixError
from cypherfix_core.masking import mask

REQUEST_SECONDS = 30
RETRIES = 3

# For a forge or a plan without drafts. Gitea takes it as one.
_DRAFT_MARK = "WIP: "


class PullRequests:
    def __init__(self, api_url: str, token: str, slug: str, prefix: str) -> None:
        self._prefix = prefix
        self._name = f"{slug} at {api_url}"
        self._slug = slug
        self._token = token
        # The client spaces its writes a second apart, and waits when it is told to.
        self._repository = Github(
            base_url=api_url,
            auth=Auth.Token(token),
            timeout=REQUEST_SECONDS,
            retry=GithubRetry(total=RETRIES, backoff_factor=0.5),
            per_page=100,
            seconds_between_requests=None,
            lazy=True,
        ).get_repo(slug)
        with self._explained():
            self._open = self._list_open()

    @property
    def open_branches(self) -> set[str]:
        return set(self._open)

    def submit(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> str:
        """Opens the branch's pull request, or updates it. Returns its address."""
        with self._explained():
            pull = self._open.get(branch) or self._create(branch, base, title, body, draft)
            self._open[branch] = pull
            if draft and (not pull.draft or pull.title.startswith(_DRAFT_MARK)):
                title = _DRAFT_MARK + title
            if (pull.title, pull.body, pull.base.ref) != (title, body, base):
                # By its number, because the `url` that Gitea gives is not the API's.
                self._repository.get_pull(pull.number).edit(title=title, body=body, base=base)
            return pull.html_url

    def _create(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        try:
            return self._repository.create_pull(base, branch, title=title, body=body, draft=draft)
        except GithubException as error:
            complaint = _complaint(error).lower()
            if draft and "draft pull requests are not supported" in complaint:
                return self._create(branch, base, _DRAFT_MARK + title, body, draft=False)
            if "pull request already exists" in complaint:
                self._open = self._list_open()
                if branch in self._open:
                    return self._open[branch]
            raise

    def _list_open(self) -> dict[str, PullRequest]:
        return {
            pull.head.ref: pull
            for pull in self._repository.get_pulls(state="open")
            # Anyone can open one from a fork, on a branch named like ours.
            if pull.head.ref.startswith(self._prefix)
            and pull.head.repo
            and pull.head.repo.full_name.lower() == self._slug.lower()
        }

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except GithubException as error:
            hint = "; check GITHUB_TOKEN and its access" if error.status in (401, 403, 404) else ""
            cause = mask(f"{error.status} {_complaint(error)}{hint}", [self._token])
            raise CypherFixError(f"{self._name}: {cause}") from None
        except RequestException as error:
            cause = f"no answer ({type(error).__name__}); check GITHUB_API_URL"
            raise CypherFixError(f"{self._name}: {cause}") from None


def _complaint(error: GithubException) -> str:
    reply = error.data if isinstance(error.data, dict) else {}
    details = [
        one.get("message") or f"{one.get('field')} is {one.get('code')}"
        if isinstance(one, dict)
        else one
        for one in reply.get("errors") or []
    ]
    return ": ".join(map(str, [reply.get("message", "no message"), *details]))
