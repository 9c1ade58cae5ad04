"""Makes reports of the Dependabot and code scanning alerts that are open on GitHub."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from codefix.publishing.alerts import gather
from codefix.publishing.listings import Account, ListedRepository, Listings
from codefix.publishing.pace import RateLimiter
from cypherfix.service.context import Context
from cypherfix.service.setup import repositories
from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Asset
from cypherfix_core.records.repositories import Repository
from cypherfix_core.reports.coverage import scope_in
from cypherfix_core.reports.formats import code_scanning, dependabot
from cypherfix_core.reports.formats.github_alerts import A
from cypherfix_core.reports.interface import Format, Reading, Report, Scan, Target
from cypherfix_core.reports.normalising import make_report

SOURCE = "GitHub"
_UNLISTED = "repository"  # the type of asset that names one which the project does not list


def read_alerts(context: Context, owner_or_slug: str) -> list[Report]:
    """One report for each kind of alert. OWNER/NAME joins the project once both are read."""
    forge = context.settings.forge
    listings = Listings(forge, owner_or_slug, RateLimiter(context.home, forge))
    known = repositories.on_forge(context)
    if "/" in owner_or_slug:
        return _of_repository(context, listings, known)
    return _of_owner(context, listings, known)


def _of_repository(
    context: Context, listings: Listings, known: Mapping[str, Repository]
) -> list[Report]:
    listed = listings.get("").parsed(ListedRepository)
    before = known.get(listings.slug.lower()) or known.get(listed.full_name.lower())
    named = before or repositories.hosted(listed.full_name, context.settings.forge)
    own = {str(named.slug).lower(): named}
    reports = _Alerts(context, listings, own, own, is_organisation=False).reports()
    if not before:
        context.store.repositories.save(replace(named, default_branch=listed.default_branch))
    return reports


def _of_owner(
    context: Context, listings: Listings, known: Mapping[str, Repository]
) -> list[Report]:
    own = {slug: one for slug, one in known.items() if slug.startswith(f"{listings.slug.lower()}/")}
    if listings.account() is Account.ORGANISATION:
        return _Alerts(context, listings, own, own, is_organisation=True).reports()
    visible = (one for one in listings.repositories(Account.USER) if not one.disabled)
    if not (slugs := sorted({*own, *(one.full_name.lower() for one in visible)})):
        raise InputError(f"{listings.slug}: GitHub shows no repository; check the credential")
    return _Alerts(context, listings, own, slugs, is_organisation=False).reports()


class _Alerts:
    """`own` are the project's repositories among the `slugs` that must be accounted for."""

    def __init__(
        self,
        context: Context,
        listings: Listings,
        own: Mapping[str, Repository],
        slugs: Collection[str],
        *,
        is_organisation: bool,
    ) -> None:
        self._context = context
        self._listings = listings
        self._own = own
        self._slugs = slugs
        self._is_organisation = is_organisation
        # A tool or a repository whose last alert was closed is in no list: the store must name it.
        stored = context.store.findings.open()
        self._scopes = {finding.scope for finding in stored}
        self._tools = {finding.tool for finding in stored}
        self._unlisted = {
            asset.name
            for finding in stored
            for asset in finding.assets
            if asset.type == _UNLISTED and asset.name.startswith(f"{listings.slug.lower()}/")
        }
        # Alerts are of the default branch, which matters where the project has chosen its own.
        self._branches = {
            slug: self._default_branch(one) for slug, one in own.items() if one.branch
        }

    def _default_branch(self, repository: Repository) -> str:
        repositories.fetch(self._context, repository)  # scans are compared with fetched bases
        root = "" if "/" in self._listings.slug else f"/repos/{repository.slug}"
        return self._listings.get(root).parsed(ListedRepository).default_branch or ""

    def reports(self) -> list[Report]:
        return [
            self._report(dependabot, "dependabot", dependabot.Alert, dependabot.read_listed),
            self._report(
                code_scanning, "code-scanning", code_scanning.Alert, code_scanning.read_listed
            ),
        ]

    def _report(
        self, form: Format, feature: str, shape: type[A], read: Callable[[Sequence[A]], Reading]
    ) -> Report:
        context, listings, began = self._context, self._listings, datetime.now(UTC)
        context.tell(f"Asking GitHub for the {form.LABEL} of {listings.slug}")
        path = f"/{feature}/alerts"
        found = gather(
            listings,
            path,
            shape,
            self._slugs,
            is_organisation=self._is_organisation,
            optional=self._unlisted,
        )
        readings = {
            slug: self._placed(slug, form, read(alerts), began)
            for slug, alerts in found.alerts.items()
        }
        unlisted = [  # once for each alert, as the note counts them
            slug for slug in found.alerts.keys() - self._own for _ in found.alerts[slug]
        ]
        notes = [
            *(f"{slug}: {line}" for slug, one in readings.items() for line in one.notes),
            *note("repo", f"with {form.LABEL} switched off", found.off),
            *note("alert", "of repositories that the project does not list", sorted(unlisted)),
        ]
        if found.refusal:
            notes.append(
                "only the project's repositories were read:"
                f" GitHub refused the organisation's list ({found.refusal})"
            )
        whole = Reading(
            sum(one.results for one in readings.values()),
            [seen for one in readings.values() for seen in one.observations],
            notes,
            [scan for one in readings.values() for scan in one.scans],
        )
        targets = [
            Target(one.name, one.slug, repositories.LazyTree(context, one), named=False)
            for one in self._own.values()
        ]
        return make_report(f"{listings.slug} on GitHub", form.NAME, SOURCE, whole, targets)

    def _placed(self, slug: str, form: Format, reading: Reading, at: datetime) -> Reading:
        """One repository's whole list, which resolves what it no longer holds."""
        origin = f"{self._context.settings.forge.web_url}/{slug}"
        where = () if slug in self._own else (Asset(_UNLISTED, slug, origin),)
        observations = [
            replace(one, origin=origin, assets=one.assets + where) for one in reading.observations
        ]
        if form is dependabot:
            scans = [Scan(tool=dependabot.NAME, origin=origin, at=at, is_whole=True)]
        else:
            name = self._own[slug].name if slug in self._own else None
            subject = code_scanning.SUBJECT
            tools = {scan.tool for scan in reading.scans} | {
                tool
                for tool in self._tools
                if not self._scopes.isdisjoint(
                    scope_in(tool, known_as, origin, subject) for known_as in (name, None)
                )
            }
            scans = [
                Scan(tool=one, subject=subject, origin=origin, at=at, is_whole=True)
                for one in sorted(tools)
            ]
        scans = [replace(one, branch=self._branches.get(slug, "")) for one in scans]
        return replace(reading, observations=observations, scans=scans)
