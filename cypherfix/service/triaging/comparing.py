"""`triage --compare`: what a branch's reports add to the backlog. It writes nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from codefix.git.working_tree import WorkingTree
from cypherfix.service.context import Context
from cypherfix.service.setup import repositories
from cypherfix.service.triaging import history, threats
from cypherfix.service.triaging.ranking import groups_of, unstored
from cypherfix.service.triaging.sources import SourceReader
from cypherfix.service.triaging.triage import hide_secrets
from cypherfix_core.errors import InputError
from cypherfix_core.patterns import first_covering
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Repository
from cypherfix_core.reports.interface import Report
from cypherfix_core.reports.tying import slug_of
from triage.history.comparing import counterparts


class Comparison(Struct, frozen=True, kw_only=True):
    reports: Sequence[Report]
    passed_over: Sequence[str]
    remediations: Sequence[Tracked]  # of the new findings alone, the most urgent first
    new: Sequence[Finding]
    # How many of the other findings are open in the backlog, dismissed, or under a standing rule.
    known: int
    dismissed: int
    set_aside: int
    notes: Sequence[str]  # what the backlog lacks to compare with


def compare(context: Context, inputs: Sequence[Path], repo: str | None) -> Comparison:
    context.is_read_only = True
    repository, tree = _scanned(context, repo)
    # A report's line numbers are the branch's, and on the base they would quote other code.
    context.trees[repository.name] = tree
    context.tell(f"Comparing the files in {tree.root} with the backlog of {repository.name}")
    if repository.reports and not inputs:
        raise InputError(f"{repository.name}: its own reports are of the base; name the branch's")
    sources = SourceReader(context, repository)
    reports = sources.read(*inputs) if inputs else sources.scan()

    stored, last_seen = context.store.findings.with_last_seen()
    linked = history.link_to_stored(context, reports, stored)
    found = list({one.id: one for report in linked for one in report.findings}.values())
    known_threats = threats.load(context, [report.feed for report in reports if report.feed])
    found = known_threats.enrich(hide_secrets(context, found))

    rules = context.store.standing_rules.in_force()
    resolved, dismissed = context.store.remediations.closed_findings()
    still_open = {key for key in stored if last_seen[key].gone_at is None} - resolved
    earlier = [stored[key] for key in (still_open | dismissed) & stored.keys()]
    pairs = counterparts(found, [one for one in earlier if one.repository == repository.name], tree)
    # What moved out from under a standing rule is new, unless a person dismissed it too.
    old = {k: f.id for k, f in pairs.items() if f.id in dismissed or not first_covering(rules, f)}
    counted = [one for one in found if not first_covering(rules, one)]
    new = [one for one in counted if one.id not in old]
    still_dismissed = sum(old.get(one.id) in dismissed for one in counted)
    return Comparison(
        reports=reports,
        passed_over=sources.passed_over,
        remediations=unstored(groups_of(context.store, new), "new against the backlog"),
        new=new,
        known=len(counted) - len(new) - still_dismissed,
        dismissed=still_dismissed,
        set_aside=len(found) - len(counted),
        notes=list(_missing(context, repository, new, list(stored.values()))),
    )


def _scanned(context: Context, repo: str | None) -> tuple[Repository, WorkingTree]:
    """The repository as the backlog knows it, and the checkout that the reports are of."""
    known = context.store.repositories.all().values()
    named = repositories.find(context, repo) if repo else None
    here = WorkingTree.around(Path.cwd())
    if named and not (here and _is_clone(here, named)):
        here = WorkingTree.around(Path(named.url)) if named.url.startswith("/") else None
    if not here:
        what = named.name if named else "the repository"
        raise InputError(f"a comparison reads the branch's files; run it in a checkout of {what}")
    if named and named in known:
        return named, here
    own = Repository(name=str(here.root), url=str(here.root))
    clones = [one for one in known if one.url == own.url] or [
        one for one in known if _is_clone(here, one)
    ]
    if len(clones) > 1:
        names = " and ".join(one.name for one in clones)
        raise InputError(f"{here.root}: is a checkout of {names}; name one with --repo")
    return next(iter(clones), named or own), here


def _is_clone(tree: WorkingTree, repository: Repository) -> bool:
    return slug_of(repository.url) in map(slug_of, (str(tree.root), *tree.remotes))


def _missing(
    context: Context, repository: Repository, new: Sequence[Finding], stored: Sequence[Finding]
) -> Iterator[str]:
    project, known = context.project.id, context.store.repositories.all()
    scopes = {one.scope for one in new} - {one.scope for one in stored}
    if not stored and not known:
        yield f"The backlog of project {project} is empty, so every finding counts as new."
    elif repository.name not in known:
        yield (
            f"Project {project} has no repository {repository.name}, so every finding counts as"
            " new. See `cypherfix repo list`."
        )
    else:
        for scope in sorted(scopes - context.store.scans.of(scopes).keys()):
            yield f"The backlog has no scan by {scope}, so all that it found counts as new."
