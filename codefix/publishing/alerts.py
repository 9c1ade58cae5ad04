"""Asks GitHub for open alerts, and tells a repository that has none from one that cannot say."""

import re
from collections.abc import Collection
from typing import Generic

from msgspec import Struct

from codefix.publishing.listings import Listings
from cypherfix_core.github.transport import RefusedError
from cypherfix_core.reports.formats.github_alerts import A
from cypherfix_core.reports.tying import slug_of

# Only its words tell a feature that is off from a permission that is missing: both are 403.
_IS_OFF = re.compile(
    "alerts are disabled|not available for archived|must be enabled|is not enabled|no analysis",
    re.IGNORECASE,
)


class OpenAlerts(Struct, Generic[A], frozen=True):
    alerts: dict[str, list[A]]  # all the open ones of each repository that answered
    off: list[str]  # the repositories where the feature is off
    refusal: str | None  # why the organisation's own list could not be read


def gather(
    listings: Listings,
    path: str,
    shape: type[A],
    slugs: Collection[str],
    *,
    is_organisation: bool,
    optional: Collection[str] = (),
) -> OpenAlerts[A]:
    """Accounts for each of `slugs`, and for those of `optional` that GitHub still shows.

    An organisation's list may tell of more repositories.
    """
    alerts: dict[str, list[A]] = {}
    off, refusal = [], None
    try:
        everything = f"/orgs/{listings.slug}{path}"
        for alert in _open(listings, everything, shape) if is_organisation else ():
            alerts.setdefault(slug_of(alert.origin), []).append(alert)
    except RefusedError as error:
        # That list is for owners and security managers. A member may still read a repository's.
        if error.status not in (403, 404) or not slugs:
            raise
        refusal = f"{error.status} {error.complaint}"

    # The organisation's list is as silent on what is off or hidden as on what is clean.
    for slug in sorted({*slugs, *optional} - alerts.keys()):
        root = "" if "/" in listings.slug else f"/repos/{slug}"
        try:
            alerts[slug] = _open(listings, root + path, shape)
        except RefusedError as error:
            if _IS_OFF.search(error.complaint):
                off.append(slug)
            elif slug in slugs or error.status not in (403, 404):
                raise
    return OpenAlerts(alerts, off, refusal)


def _open(listings: Listings, path: str, shape: type[A]) -> list[A]:
    page_shape = list[shape]  # type: ignore[valid-type]
    return [one for page in listings.pages(path, state="open") for one in page.parsed(page_shape)]
