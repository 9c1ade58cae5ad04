"""What the Python API returns. Fields may be added, and none is ever removed or renamed."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Remediation:
    """The findings that one change would fix."""

    id: str
    title: str
    severity: str
    score: int
    status: str
    repository: str | None
    files: tuple[str, ...]
    cves: tuple[str, ...]
    cwes: tuple[str, ...]
    branch: str | None
    pr_url: str | None
    standing_rule_ids: tuple[str, ...] = ()  # of those that set aside some or all of its findings
    tier: str = "plan"
    risk: float = 0.0
    rank_reason: str = ""
    owners: tuple[str, ...] = ()  # by CODEOWNERS


@dataclass(frozen=True, kw_only=True)
class Triage:
    """What one triage found. `notes` says whatever it passed over or could not do."""

    remediations: tuple[Remediation, ...]
    new_ids: tuple[str, ...]
    not_seen_ids: tuple[str, ...] = ()  # with a finding that the scans lack, and that stays open
    set_aside: int = 0  # findings, by standing rules
    unread: tuple[str, ...] = ()  # "FILE: reason" for each input that was not read in full
    notes: tuple[str, ...]
    cost_usd: float


@dataclass(frozen=True, kw_only=True)
class StandingRule:
    """Sets aside the present and future findings that have one of its rules and of its paths."""

    id: str
    rules: tuple[str, ...]
    paths: tuple[str, ...]
    repository: str | None
    reason: str
    author: str
    until: str | None  # an ISO time
    findings: int


@dataclass(frozen=True, kw_only=True)
class Check:
    """One of the gate's checks."""

    name: str
    result: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class Harness:
    """A program that passes an input to the reported code, and inputs that must keep working."""

    name: str
    source: str
    ordinary: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Fix:
    """How one remediation fared in a campaign."""

    remediation_id: str
    outcome: str
    reason: str
    verified: bool
    left_open: tuple[str, ...]
    checks: tuple[Check, ...]
    diff: str
    branch: str | None
    pr_url: str | None
    repository: str | None = None
    regression_tested: bool = False
    harnesses: tuple[Harness, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CheckedFix(Fix):
    """What `check` found. Its own fields are set when a harness came without a change."""

    reproduces: bool | None = None
    worked: tuple[str, ...] = ()  # the payloads that did


@dataclass(frozen=True, kw_only=True)
class Campaign:
    """How a campaign ended. It has no id when there was nothing to fix."""

    id: str | None
    state: str
    fixes: tuple[Fix, ...]
    notes: tuple[str, ...]
    cost_usd: float


@dataclass(frozen=True, kw_only=True)
class Figures:
    """What is open now, and what came and went in the period."""

    open: int
    open_by_tier: dict[str, int]
    open_by_age: dict[str, int]
    oldest_days: float | None
    new: int
    reopened: int
    resolved: int
    dismissed: int
    median_days_to_fix: float | None


@dataclass(frozen=True, kw_only=True)
class RepositoryFigures(Figures):
    """Those of one repository, or of the remediations that are tied to none."""

    name: str | None


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    """One that was open at the last sync."""

    url: str
    repository: str | None
    title: str
    tier: str
    remediation_ids: tuple[str, ...]
    ci_status: str
    days_open: float | None


@dataclass(frozen=True, kw_only=True)
class Status:
    """The report of `cypherfix status`. Times are ISO text, in UTC."""

    since: str
    until: str
    total: Figures
    tiers: dict[str, Figures]
    repositories: tuple[RepositoryFigures, ...]
    pull_requests: tuple[PullRequest, ...]
    awaiting_review: int
    on_branches: int
    markdown: str
