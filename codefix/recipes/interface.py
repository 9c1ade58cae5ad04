"""What a recipe answers: edits for the findings it can fix, and a reason for each of the rest."""

from msgspec import Struct

from cypherfix_core.records.changes import Edit, Origin


class Declined(Struct, frozen=True):
    finding_id: str
    reason: str
    already_fixed: bool = False  # there is nothing left to change
    needs_person: bool = False  # a model would do no better
    is_absent: bool = False  # it is `already_fixed` only in that what was reported is not there


class Proposal(Struct, frozen=True):
    """Every finding is in `fixed` or in `declined`. There are edits only when some are fixed."""

    edits: tuple[Edit, ...]
    origin: Origin
    summary: str
    fixed: tuple[str, ...]
    declined: tuple[Declined, ...]
    keeps_behaviour: bool = False  # a rewrite's, for every legitimate input, by construction
    majors: tuple[str, ...] = ()  # the packages that an upgrade raises to a new major version


class UnsureError(Exception):
    """A recipe cannot be sure of a change. The message is the reason that a reviewer reads."""
