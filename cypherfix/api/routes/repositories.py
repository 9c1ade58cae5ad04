"""A project's repositories."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from cypherfix.api.access import InProject
from cypherfix.api.schemas import PROJECT, Body, Reply
from cypherfix.service import rows
from cypherfix.service.remediations.fields import Name, Title
from cypherfix.service.setup import repositories
from cypherfix_core.records.repositories import Importance

router = APIRouter(prefix=f"{PROJECT}/repositories", tags=["repositories"])


class Repository(Reply):
    name: str
    url: str
    branch: str | None
    test_command: str | None
    setup_command: str | None
    services: list[str]
    image: str | None
    runtime: str | None
    scan_command: str | None
    semgrep_rules: str | None
    venv: str | None
    reports: list[str]
    importance: Importance


class NewRepository(Body):
    """A setting that is left out stays as it is, and an empty one is cleared."""

    repository: Title = Field(description="owner/name, a git URL, or a path on the server")
    branch: Name | None = None
    test_command: Name | None = None
    setup_command: Name | None = None
    services: list[Name] = Field([], max_length=20, description="HOST:PORT, for its tests")
    image: Name | None = None
    runtime: Name | None = None
    scan_command: Name | None = None
    semgrep_rules: Name | None = Field(None, description="In the repository, or on the server")
    venv: Name | None = Field(None, description="A path on the server")
    reports: list[Title] = Field([], max_length=100, description="Paths on the server")
    importance: Importance | None = Field(None, description="Ranks its remediations again")


class Organisation(Body):
    owner: Title = Field(description="An organisation or a user on GitHub")
    match: list[Title] = Field([], max_length=100, description="Only names like these globs")
    exclude: list[Title] = Field([], max_length=100)


class Joined(Reply):
    added: list[str]
    known: list[str] = Field(description="They were in the project already")
    left_out: dict[str, list[str]] = Field(description="Names, by the reason")


@router.get("", response_model=list[Repository])
def list_repositories(context: InProject) -> list[rows.Json]:
    return list(map(rows.repository_row, context.store.repositories.all().values()))


@router.post("", status_code=201, response_model=Repository)
def add_repository(context: InProject, body: NewRepository) -> rows.Json:
    """Adds it, or changes the settings given. A path must be below an allowed folder."""
    given = body.model_dump(exclude={"repository"}, exclude_unset=True)
    return rows.repository_row(repositories.add(context, body.repository, **given).repository)


@router.post("/organisation", status_code=201)
def add_organisation(context: InProject, body: Organisation) -> Joined:
    """All of an owner's, but for those that are archived, forked, disabled or empty."""
    from cypherfix.service.setup import organisations  # the forge's client is slow to load

    added = organisations.add(context, body.owner, body.match, body.exclude)
    return Joined(
        added=[one.name for one in added.new],
        known=[one.name for one in added.known],
        left_out=added.left_out,
    )


@router.delete("", status_code=204)
def remove_repository(context: InProject, name: Annotated[Title, Query()]) -> None:
    """Its branches and remediations stay."""
    repositories.remove(context, name)
