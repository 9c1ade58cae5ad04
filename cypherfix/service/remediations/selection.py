"""Picks the remediations that a command is about, and says what it left out."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches

from msgspec import Struct
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix_core.errors import InputError, NotFoundError
from cypherfix_core.masking import mask
from cypherfix_core.patterns import folded
from cypherfix_core.prose import listed
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.filters import Filter

# By the field of the filter that a remediation fails.
_WHY_LEFT_OUT = {
    "repositories": "of another repository",
    "rules": "of other rules",
    "paths": "in other paths",
    "scanners": "of other scanners",
    "owners": "of other owners",
    "tiers": "of other tiers",
    "statuses": "of another status",
    "types": "of other types",
    "kev": "not in CISA KEV",
    "created_before": "too new",
    "created_since": "too old",
    "words": "without those words",
}


class Selection(Struct, frozen=True):
    chosen: list[Tracked]
    left_out: Counter[str]

    @property
    def summary(self) -> str:
        total = len(self.chosen) + self.left_out.total()
        if not total:
            return "There are no remediations."
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.left_out.items())
        return f"Selected {len(self.chosen)} of {total}{'; left out ' if reasons else ''}{reasons}."


def matching(context: Context, wanted: Filter) -> list[Tracked]:
    """Open or closed, the most urgent first."""
    from cypherfix_core.store.listing import RemediationQuery  # which `--help` must not load

    return context.store.remediations.page(RemediationQuery(filter=checked(context, wanted)))[0]


def select(
    context: Context,
    wanted: Filter,
    among: Sequence[Tracked] | None = None,
    *,
    top: int | None = None,
    closed: bool = False,
) -> Selection:
    """The open ones that match, or else the `closed` ones."""
    misses = context.store.remediations.misses(checked(context, wanted))
    chosen: list[Tracked] = []
    left_out: Counter[str] = Counter()
    for tracked in context.store.remediations.all() if among is None else among:
        if tracked.status.is_closed != closed:
            left_out["open" if closed else tracked.status] += 1
        elif field := misses.get(tracked.remediation.id):
            left_out[_why_left_out(tracked, wanted, field)] += 1
        elif len(chosen) == top:
            left_out[f"past the top {top}"] += 1
        else:
            chosen.append(tracked)
    return Selection(chosen, left_out)


def _why_left_out(tracked: Tracked, wanted: Filter, field: str) -> str:
    match field:
        case "repositories" if not tracked.remediation.repository:
            return "tied to no repository"
        case "severities":
            return f"below {min(wanted.severities, key=lambda one: one.rank)}"
        case "cwe":
            return f"without {wanted.cwe}"
    return _WHY_LEFT_OUT[field]


def checked(context: Context, wanted: Filter) -> Filter:
    """With its repositories' own names. A value that nothing ever had is taken for a mistake."""
    stored = context.store.remediations
    if wanted.repositories:
        known = {*context.store.repositories.all(), *stored.names("repository")}
        names = (text and _repository(context, text, known) for text in wanted.repositories)
        wanted = replace(wanted, repositories=tuple(names))
    has_names = wanted.scanners or wanted.owners or wanted.rules or wanted.paths
    if has_names and stored.has_any(Filter()):
        _refuse_unknown(context, wanted)
    return wanted


def _refuse_unknown(context: Context, wanted: Filter) -> None:
    stored = context.store.remediations
    for text in wanted.owners:
        if not stored.has_any(Filter(owners=(text,))):
            raise _unknown("owner", text, stored.names("owners"))
    for text in wanted.scanners:
        if not stored.has_any(Filter(scanners=(text,))):
            raise _unknown("scanner", text, stored.names("scanners"))
    for text in wanted.rules:
        if not stored.has_any(Filter(rules=(text,))):
            rules = stored.names("rules")
            rules |= {rule.rpartition(".")[2] for rule in rules}
            raise _unknown("rule", text, get_close_matches(folded(text), rules, cutoff=0.7))
    for text in wanted.paths:
        if not stored.has_any(Filter(paths=(text,))):
            raise InputError(
                f"path {text!r}: no remediation has a file there;"
                " a path with a slash inside it starts at the repository's root"
            )


def repository_named(context: Context, text: str) -> str:
    """The name of one of the project's. `shop` will do for `acme/shop`, in any letter case."""
    return _repository(context, text, context.store.repositories.all())


def _repository(context: Context, text: str, known: Collection[str]) -> str:
    if text in known:
        return text
    ending = "/" + folded(text).strip().strip("/")
    fitting = sorted(name for name in known if f"/{folded(name)}".endswith(ending))
    if len(fitting) == 1:
        return fitting[0]
    if not context.is_server:
        from cypherfix.service.setup.repositories import find

        with suppress(InputError):  # it may be a path or a URL
            if (name := find(context, text).name) in known:
                return name
    if fitting:
        raise InputError(f"repository {text!r}: fits {listed(fitting)}; give more of its name")
    raise _unknown("repository", text, known)


def _unknown(kind: str, text: str, known: Iterable[str]) -> InputError:
    """Names the likeliest first."""
    others = sorted(known)
    others[:0] = get_close_matches(folded(text), others)
    there_are = f"; there {'is' if len({*others}) == 1 else 'are'} {listed(others)}"
    return InputError(f"{kind} {mask(text)!r}: not in this project{there_are if others else ''}")


def by_ids(context: Context, ids: Sequence[str]) -> list[Tracked]:
    """An id may be shortened for as long as it names one remediation."""
    everything = context.store.remediations.all()
    found = set()
    for text in ids:
        prefix = text.strip().lower().removeprefix("cypherfix/")
        matches = [
            one.remediation.id for one in everything if one.remediation.id.startswith(prefix)
        ]
        targets = [one.remediation.id for one in everything if prefix in one.remediation.merged]
        if targets:
            raise InputError(f"{text}: a model's review merged it into {targets[0]}; use that id")
        if not matches or not prefix:
            raise NotFoundError(
                f"{text}: no such remediation in project {context.project.id}; see `cypherfix list`"
            )
        if len(matches) > 1:
            raise InputError(f"{text}: {len(matches)} remediations start so; give more of the id")
        found.add(matches[0])
    return [tracked for tracked in everything if tracked.remediation.id in found]


def by_whole_ids(context: Context, ids: Collection[str]) -> list[Tracked]:
    """For programs, which do not shorten ids."""
    found = context.store.remediations.get(ids)
    if missing := set(ids) - {tracked.remediation.id for tracked in found}:
        raise NotFoundError(f"{min(missing)}: no such remediation in project {context.project.id}")
    return found


def by_id(context: Context, remediation_id: str) -> Tracked:
    return by_whole_ids(context, [remediation_id])[0]
