"""`repo add`, `repo list` and `repo remove`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cypherfix.cli import options, views
from cypherfix.cli.screen import Screen, plain
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.records.repositories import Importance, Repository

if TYPE_CHECKING:
    from cypherfix.service.setup.organisations import Added

Named = Annotated[str, Argument(metavar="REPO", help=options.REPO_HELP)]


def add(
    context: Context,
    screen: Screen,
    repo: Annotated[str | None, Argument(metavar="[REPO]", help=options.REPO_HELP)] = None,
    org: Annotated[
        str | None, Option(metavar="OWNER", help="Add all of an organisation's or a user's.")
    ] = None,
    match: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="With --org: only names like this.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="With --org: no names like this.")
    ] = None,
    branch: Annotated[
        str | None, Option(metavar="NAME", help="The base branch, if not its default.")
    ] = None,
    importance: Annotated[
        Importance | None,
        Option(
            case_sensitive=False,
            metavar="LEVEL",
            help=f"How much it counts in the ranking: {', '.join(Importance)}.",
        ),
    ] = None,
    test_command: options.TestCommand = None,
    setup_command: Annotated[
        str | None, Option(metavar="CMD", help="What readies a checkout for its tests.")
    ] = None,
    services: Annotated[
        list[str] | None,
        Option("--service", metavar="HOST:PORT", help="A server that its tests may reach."),
    ] = None,
    image: Annotated[
        str | None, Option(metavar="NAME", help="Its own image for the Docker sandbox.")
    ] = None,
    runtime: Annotated[
        str | None, Option(metavar="NAME", help="A Docker runtime, such as gVisor's runsc.")
    ] = None,
    scan_command: Annotated[
        str | None, Option(metavar="CMD", help="A scanner for the gate, which writes SARIF.")
    ] = None,
    semgrep_rules: Annotated[
        str | None, Option(metavar="PATH", help="Rules with which the gate runs Semgrep.")
    ] = None,
    venv: Annotated[
        str | None, Option(metavar="PATH", help="The Python environment for its tests.")
    ] = None,
    reports: Annotated[
        list[str] | None,
        Option(
            "--report",
            metavar="PATH",
            help="A report or folder that triage reads for it, or a glob with {name} and {owner}.",
        ),
    ] = None,
) -> None:
    """Add a repository or a whole organisation, or change their settings."""
    from cypherfix.service.setup import repositories

    settings = repositories.RepositorySettings(
        branch=branch,
        test_command=test_command,
        setup_command=setup_command,
        services=services,
        image=image,
        runtime=runtime,
        scan_command=scan_command,
        semgrep_rules=semgrep_rules,
        venv=venv,
        reports=reports,
        importance=importance,
    )
    if org and not repo:
        from cypherfix.service.setup import organisations

        _show_added(screen, organisations.add(context, org, match or (), exclude or (), **settings))
    elif repo and not (org or match or exclude):
        repository = repositories.add(context, repo, **settings).repository
        screen.answer(rows.repository_row(repository))
        _show(screen, repository)
    else:
        raise InputError("name either REPO or --org OWNER; --match and --exclude go with --org")


def list_repositories(context: Context, screen: Screen) -> None:
    """List the project's repositories."""
    repositories = context.store.repositories.all().values()
    screen.answer({"repositories": [rows.repository_row(one) for one in repositories]})
    for repository in repositories:
        _show(screen, repository)
    if not repositories:
        screen.show(f"No repositories yet; add one with {views.hint(context, 'repo add REPO')}.")


def remove(context: Context, screen: Screen, repo: Named) -> None:
    """Take a repository out of the project. Its branches and remediations stay."""
    from cypherfix.service.setup import repositories

    repository = repositories.remove(context, repo)
    screen.answer({"removed": repository.name})
    screen.show(f"Removed {repository.name}.")


def _show_added(screen: Screen, added: "Added") -> None:
    screen.answer(
        {
            "repositories": [rows.repository_row(one) for one in (*added.new, *added.known)],
            "added": [one.name for one in added.new],
            "leftOut": added.left_out,
        }
    )
    screen.show(f"{len(added.new)} added, {len(added.known)} already in the project.")
    screen.show(*(f"  {one.name}" for one in added.new))
    for reason, names in added.left_out.items():
        screen.show(*note("repo", f"left out ({reason})", names))


def _show(screen: Screen, repository: Repository) -> None:
    settings = {
        "url": repository.url if repository.url != repository.name else None,
        "branch": repository.branch or f"{repository.default_branch} (its default)",
        "rank": repository.importance is not Importance.NORMAL
        and f"{repository.importance} importance",
        "tests": repository.test_command or "detected",
        "set-up": repository.setup_command,
        "services": ", ".join(repository.services),
        "image": repository.image,
        "runtime": repository.runtime,
        "scanner": repository.scan_command,
        "semgrep": repository.semgrep_rules,
        "venv": repository.venv,
        "reports": ", ".join(repository.reports),
    }
    screen.show(plain(repository.name, "bold"))
    screen.show(*(f"  {name:<8} {value}" for name, value in settings.items() if value))
