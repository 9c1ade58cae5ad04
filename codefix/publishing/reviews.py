"""What reviewers have asked of a pull request, and has not been resolved."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec import Struct, field

from codefix.publishing.comments import Author, Comment
from codefix.publishing.review_api import ReviewApi

T = TypeVar("T")

# GitHub's REST API does not say which threads are resolved.
_THREADS = """
query ($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 50, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved path line originalLine
          comments(first: 50) { nodes { url body state author { __typename login } } }
        }
      }
    }
  }
}
"""
_MOST_PAGES = 10
_ASKS_FOR_CHANGES = ("CHANGES_REQUESTED", "REQUEST_CHANGES")  # GitHub's word, and Gitea's


class _PageInfo(Struct, frozen=True, rename="camel"):
    has_next_page: bool = False
    end_cursor: str | None = None


class _Page(Struct, Generic[T], rename="camel"):
    nodes: list[T]
    page_info: _PageInfo = _PageInfo()


class _Actor(Struct):
    login: str
    kind: str = field(name="__typename")


class _ThreadComment(Struct):
    url: str
    body: str
    state: str
    author: _Actor | None


class _Thread(Struct, rename="camel"):
    is_resolved: bool
    path: str
    line: int | None  # none once a later commit has changed it
    original_line: int | None
    comments: _Page[_ThreadComment]


class _Pull(Struct, rename="camel"):
    review_threads: _Page[_Thread]


class _Repository(Struct, rename="camel"):
    pull_request: _Pull


class _Data(Struct):
    repository: _Repository


class _Review(Comment, frozen=True, kw_only=True):
    id: int
    state: str
    dismissed: bool = False  # these two are Gitea's
    comments_count: int = 0


class _GiteaComment(Comment, frozen=True, kw_only=True):
    position: int = 0  # the line; `original_position` if it is one that the change removes
    original_position: int = 0
    resolver: Author | None = None  # only on the first of a thread


def unresolved(api: ReviewApi, number: int) -> list[Comment]:
    """By anyone: the requests for changes that stand, then the open threads on lines."""
    pages = api.pages(f"/pulls/{number}/reviews")
    reviews = [one for page in pages for one in page.parsed(list[_Review])]
    reviews = [one for one in reviews if one.state != "PENDING"]  # a draft by the token's account
    verdicts = {
        one.user: one
        for one in reviews
        if one.state in (*_ASKS_FOR_CHANGES, "APPROVED", "DISMISSED")
    }
    standing = [
        one
        for one in verdicts.values()
        if one.state in _ASKS_FOR_CHANGES and one.body and not one.dismissed
    ]
    if not reviews:  # every comment on a line is part of one
        return []
    threads = _gitea_threads(api, number, reviews) if api.is_gitea else _threads(api, number)
    return [*standing, *threads]


def _threads(api: ReviewApi, number: int) -> Iterator[Comment]:
    owner, _, name = api.current_slug.partition("/")
    after = None
    for _page in range(_MOST_PAGES):
        data = api.query(_Data, _THREADS, owner=owner, name=name, number=number, after=after)
        page = data.repository.pull_request.review_threads
        yield from (
            Comment(
                html_url=one.url,
                user=Author(one.author.login, one.author.kind) if one.author else None,
                body=one.body,
                path=thread.path,
                line=thread.line or thread.original_line,
            )
            for thread in page.nodes
            for one in thread.comments.nodes
            if not thread.is_resolved and one.state != "PENDING"
        )
        if not page.page_info.has_next_page:
            return
        after = page.page_info.end_cursor


def _gitea_threads(api: ReviewApi, number: int, reviews: list[_Review]) -> Iterator[Comment]:
    threads = defaultdict(list)
    for review in (one for one in reviews if one.comments_count):
        reply = api.get(f"/pulls/{number}/reviews/{review.id}/comments")
        for one in reply.parsed(list[_GiteaComment]):
            threads[review.id, one.path, one.position or one.original_position].append(one)
    for (_, path, line), thread in threads.items():
        if not any(one.resolver for one in thread):
            for one in thread:
                yield Comment(
                    html_url=one.html_url, user=one.user, body=one.body, path=path, line=line
                )
