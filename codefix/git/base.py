"""The commit that a campaign's changes to one repository start from."""

from msgspec import Struct

from cypherfix_core.records.repositories import Repository


class Base(Struct, frozen=True):
    repository: Repository
    branch: str
    commit: str
