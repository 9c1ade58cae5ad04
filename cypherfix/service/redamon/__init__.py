"""RedAmon mode. Without WEBAPP_API_URL, nothing here does anything, or loads what it would need."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from filelock import FileLock

from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.repositories import Project

if TYPE_CHECKING:
    from cypherfix.service.redamon.webapp import Webapp


def pull(context: Context) -> None:
    """Takes over RedAmon's settings for the project, its own rows and its status changes."""
    if context.has_pulled or not context.environment.webapp_api_url:
        return
    from cypherfix.service.redamon.settings import RedAmonProject, take_settings
    from cypherfix.service.redamon.sync import RowSync
    from cypherfix.service.redamon.webapp import AbsentError

    with _exchange(context) as (redamon, webapp):
        try:
            project = webapp.call("GET", "projects", context.project.id, gives=RedAmonProject)
        except AbsentError:
            if is_mirrored(context):
                raise
            context.tell(f"RedAmon has no project {context.project.id}, so it is kept here only")
        else:
            take_settings(redamon, webapp, project)
            RowSync(redamon, webapp).adopt()
            context.project = Project(context.project.id, project.user_id)
    context.has_pulled = True
    context.forget_settings()


def push(context: Context, ids: Collection[str] | None = None) -> None:
    """Brings RedAmon's copies of these remediations, or of all, up to date."""
    if not is_mirrored(context):
        return
    from cypherfix.service.redamon.sync import RowSync

    try:
        with _exchange(context) as (redamon, webapp):
            RowSync(redamon, webapp).write(ids)
    except CypherFixError as error:
        raise CypherFixError(f"{error} (all is kept here, and is sent later)") from None


def try_push(context: Context) -> None:
    """Pushes after finished work, and only reports a failure."""
    try:
        push(context)
    except CypherFixError as error:
        context.tell(str(error))


def local_id(context: Context, their_or_our_id: str) -> str:
    links = context.store.redamon_rows.all().items()
    return next((key for key, link in links if link.their_id == their_or_our_id), their_or_our_id)


def is_mirrored(context: Context) -> bool:
    return bool(context.environment.webapp_api_url and context.store.profile.get().redamon)


@contextmanager
def _exchange(context: Context) -> Iterator[tuple[Context, "Webapp"]]:
    """Holds a lock, or two syncs would create the same row. Its changes are logged as RedAmon's."""
    from cypherfix.service.redamon.webapp import Webapp

    lock = FileLock(context.home.root / "redamon" / f"{fingerprint(context.project.id)}.lock")
    redamon = Context(context.home, context.project, context.tell, caller="redamon")
    _ = redamon.store  # creates the home with private permissions, before the lock does
    with Webapp(context.environment) as webapp, lock, redamon:
        yield redamon, webapp
