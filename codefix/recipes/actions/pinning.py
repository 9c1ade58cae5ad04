"""Pins an action to the commit that its tag or branch names now."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from codefix.recipes.actions.workflow import Workflow
from codefix.recipes.interface import Proposal, UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.yaml_source import Node, require_own
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.findings import Finding, Severity
from cypherfix_core.records.repositories import Tree
from cypherfix_core.weaknesses import Weakness

# The commit of each tag and branch of "owner/name" on the forge, by names such as `refs/tags/v4`.
ListRefs = Callable[[str], Mapping[str, str]]

_USES = re.compile(r"(?P<slug>\w[\w-]*/\.?\w[\w.-]*)(/[^@\s]*)?@(?P<ref>[\w./+-]+)", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_VERSION = re.compile(r"v?\d+(\.\d+)*")
# These read the name that they were called by, or verify it.
_NEED_THEIR_NAME = re.compile(
    r"dtolnay/rust-toolchain@|taiki-e/install-action@(?!v\d)|slsa-framework/slsa-github-generator/"
)


def _find(workflow: Workflow) -> Iterator[Node]:
    for holder in (*workflow.jobs, *workflow.steps):
        if (found := _USES.fullmatch(holder["uses"].text)) and not _COMMIT.fullmatch(found["ref"]):
            yield holder["uses"]


def _is_third_party(_: Workflow, uses: Node) -> bool:
    return not uses.text.lower().startswith(("actions/", "github/", "slsa-framework/"))


def _rewrite(list_refs: ListRefs, workflow: Workflow, uses: Node) -> Rewrite:
    require_own(uses)
    name, _, ref = uses.text.partition("@")
    slug = "/".join(name.split("/")[:2]).lower()
    end = workflow.end_of_line(uses.end)
    rest = workflow.text[uses.end : end]
    if _NEED_THEIR_NAME.match(uses.text.lower()):
        raise UnsureError(f"{slug} depends on being called by the name of its tag or branch")
    if uses.style not in ("", "'", '"') or rest.lstrip()[:1] not in ("", "#"):
        raise UnsureError("`uses` does not end its line, so the version cannot be noted beside it")
    if not re.search(r"(^|/)(\.github/workflows/[^/]+|action\.ya?ml)$", workflow.path):
        raise UnsureError("its runner may take actions from another server than the forge")
    try:
        refs = list_refs(slug)
    except CypherFixError as error:
        raise UnsureError(f"the forge could not be asked for the commit: {error}") from None
    commits = {refs.get(f"refs/{kind}/{ref}", "") for kind in ("tags", "heads")} - {""}
    if len(commits) != 1:
        has = "both a tag and a branch" if commits else "no tag or branch"
        raise UnsureError(f"{slug} has {has} called {ref}")
    commit = commits.pop()
    pinned = f"{uses.style}{name}@{commit}{uses.style} # {_label(refs, ref, commit)}"
    note = f"`{name}@{ref}` is `{commit[:12]}`."
    return Rewrite([Splice(uses.start, uses.end, pinned)], notes=[note])


def _label(refs: Mapping[str, str], ref: str, commit: str) -> str:
    """`v4.2.1` where that is what `v4` names, as it stays true when `v4` moves."""
    tags = (name.removeprefix("refs/tags/") for name, its in refs.items() if its == commit)
    exact = (tag for tag in tags if tag.startswith(f"{ref}.") and _VERSION.fullmatch(tag))
    return max(exact, key=lambda tag: (tag.count("."), tag), default=ref)


def _without_a_forge(_: str) -> Mapping[str, str]:
    raise CypherFixError("only a fix session asks it")


class Pinner(Rewriter[Workflow, Node], frozen=True, kw_only=True):
    def asking(self, list_refs: ListRefs) -> "Pinner":
        return replace(self, rewrite=partial(_rewrite, list_refs))

    def propose(self, findings: Sequence[Finding], path: str, tree: Tree) -> Proposal:
        """What it declines is for a person: a model cannot ask the forge, and would guess."""
        proposal = super().propose(findings, path, tree)
        declined = tuple(replace(one, needs_person=True) for one in proposal.declined)
        return replace(proposal, declined=declined)


RECIPE = Pinner(
    source=Workflow,
    weakness=Weakness.UNPINNED_ACTION,
    looks_for="action that is used by a tag or branch, which its owner can move",
    mentions="uses",
    find=_find,
    rewrite=partial(_rewrite, _without_a_forge),
    reports=_is_third_party,
    severity=Severity.LOW,
    keeps_behaviour=True,
    summary=(
        "Pinned the actions to the commits that their tags name now. They no longer follow new "
        "releases; Dependabot and Renovate update both the commit and its comment."
    ),
)
