"""What is publicly known about vulnerabilities, beyond what any scanner saw."""

from collections.abc import Mapping
from datetime import UTC, date, datetime

from msgspec import Struct

from cypherfix_core.records.findings import Package, Severity

KEV, EPSS, OSV = "kev", "epss", "osv"
LABELS = {KEV: "CISA KEV", EPSS: "EPSS", OSV: "OSV"}


class Feed(Struct, frozen=True):
    """CISA's KEV catalog or FIRST's EPSS scores."""

    name: str
    as_of: date | None
    scores: Mapping[str, float]  # by CVE, from 0 to 1; in the catalog, always 1


class Advisory(Struct, frozen=True, omit_defaults=True):
    """What OSV says under one id. Of a withdrawn record, only the id and the dates are kept."""

    id: str
    as_of: date  # when OSV last said so
    modified: datetime | None = None  # None: OSV was asked, and has no record under this id
    aliases: tuple[str, ...] = ()
    severity: Severity | None = None
    cvss: float | None = None
    fixes: tuple[Package, ...] = ()


def today() -> date:
    return datetime.now(UTC).date()
