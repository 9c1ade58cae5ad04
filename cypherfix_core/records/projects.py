"""What is kept of a project: its owner, its preferences and its own connections."""

from msgspec import Struct

DEFAULT_OWNER = "default"


class Preferences(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What holds in a project wherever a request does not say otherwise."""

    default_repo: str | None = None  # the name of one of its repositories
    default_branch: str | None = None  # of that one; None means its own default
    branch_prefix: str = "cypherfix/"
    require_approval: bool = True
    model: str | None = None


class Profile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str = ""
    owner: str = DEFAULT_OWNER
    preferences: Preferences = Preferences()
    plain: dict[str, str] = {}  # by the names of the fields of `Settings`
    sealed: dict[str, str] = {}  # likewise, encrypted
