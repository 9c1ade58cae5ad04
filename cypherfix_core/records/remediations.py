"""A remediation: the findings that one change would fix, ranked."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from cypherfix_core.records.findings import Asset, Severity, Signal

MAX_SCORE = 5850


class RemediationType(StrEnum):
    CODE_FIX = "code_fix"
    DEPENDENCY_UPDATE = "dependency_update"
    CONFIG_CHANGE = "config_change"
    SECRET_ROTATION = "secret_rotation"
    INFRASTRUCTURE = "infrastructure"


class Category(StrEnum):
    """The categories that decide who can act. A remediation may have others."""

    MALWARE = "malware"
    IMAGE = "image"
    CLUSTER = "cluster"
    INFORMATIONAL = "informational"


class Complexity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class Tier(StrEnum):
    """A band of risk. The most urgent comes first."""

    ACT_NOW = "act_now"
    SOON = "soon"
    PLAN = "plan"
    TRACK = "track"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()

    @property
    def least_risk(self) -> float:
        return _LEAST_RISK[self]


_LEAST_RISK = {Tier.ACT_NOW: 20.0, Tier.SOON: 8.0, Tier.PLAN: 1.0, Tier.TRACK: 0.0}


class Points(Struct, frozen=True, gc=False):
    """What one signal adds to a score, and why."""

    signal: Signal
    points: int
    reason: str


class StandingRule(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Sets aside present and future findings by their rule and path."""

    id: str
    rules: tuple[str, ...] = ()  # patterns; none means any
    paths: tuple[str, ...] = ()
    repository: str | None = None
    reason: str
    author: str
    created_at: datetime
    until: datetime | None = None

    @property
    def subject(self) -> str:
        """Such as "B101 in tests/ of acme/shop"."""
        paths = f" in {', '.join(self.paths)}" if self.paths else ""
        repository = f" of {self.repository}" if self.repository else ""
        return f"{', '.join(self.rules) or 'every rule'}{paths}{repository}"

    def __str__(self) -> str:
        return f"standing rule {self.id} ({self.subject}) by {self.author}: {self.reason}"


class SetAside(Struct, frozen=True):
    """The findings of one remediation that one rule took."""

    rule: StandingRule
    finding_ids: tuple[str, ...]


class Remediation(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """What triage computes. How far the fix has come is kept beside it, in the store."""

    id: str  # derived from the project and the key, so it is the same in every store
    key: str
    repository: str | None
    title: str
    description: str
    evidence: str
    solution: str
    severity: Severity
    type: RemediationType
    category: str
    complexity: Complexity
    points: tuple[Points, ...]
    finding_ids: tuple[str, ...]
    files: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()  # of those files, by CODEOWNERS
    scanners: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # its findings' `rule_names`, other than `cves` and `cwes`
    assets: tuple[Asset, ...] = ()
    cves: tuple[str, ...] = ()
    cwes: tuple[str, ...] = ()
    capecs: tuple[str, ...] = ()
    cvss: float | None = None
    epss: float | None = None
    attack_path: str = ""
    risk: float = Tier.PLAN.least_risk  # from 0 to 100
    rank_reason: str = ""
    is_reproduced: bool = False  # a harness showed a payload to work on the base
    reviewed_by: str = ""  # a model's name
    noise: str = ""  # why that model takes it for a false alarm
    merged: tuple[str, ...] = ()  # the ids of the duplicates whose findings it took over
    set_aside: tuple[SetAside, ...] = ()  # among `finding_ids` only if it has no others
    # Set by a person, in place of what is computed. These earn no points.
    given_priority: int | None = None
    given_file_count: int | None = None
    given_exploited: bool | None = None
    given_kev: bool | None = None

    @property
    def tier(self) -> Tier:
        return next(tier for tier, least in _LEAST_RISK.items() if self.risk >= least)

    @property
    def taken_by(self) -> StandingRule | None:
        """If standing rules have all its findings, the newest of those rules."""
        if self.set_aside and self.set_aside[-1].finding_ids[0] in self.finding_ids:
            return self.set_aside[-1].rule
        return None

    @property
    def findings_set_aside(self) -> set[str]:
        return {key for part in self.set_aside for key in part.finding_ids}

    @property
    def score(self) -> int:
        return sum(earned.points for earned in self.points)

    @property
    def priority(self) -> int:
        return MAX_SCORE - self.score if self.given_priority is None else self.given_priority

    @property
    def file_count(self) -> int:
        return len(self.files) if self.given_file_count is None else self.given_file_count

    @property
    def is_exploited(self) -> bool:
        if self.given_exploited is not None:
            return self.given_exploited
        return self.has(Signal.CONFIRMED_EXPLOIT) or self.has(Signal.CHAIN_EXPLOIT_SUCCESS)

    @property
    def is_in_kev(self) -> bool:
        return self.has(Signal.CISA_KEV) if self.given_kev is None else self.given_kev

    @property
    def order(self) -> tuple[float, float, int, int, str]:
        """Sorts the most urgent first."""
        return -self.risk, -(self.epss or 0), -len(self.finding_ids), self.priority, self.id

    def has(self, signal: Signal) -> bool:
        return any(earned.signal is signal for earned in self.points)


class Review(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a model said about a remediation. An empty text leaves the computed one."""

    id: str  # the remediation's
    basis: str = ""  # a fingerprint of what was reviewed, the duplicates included
    model: str = ""
    title: str = ""
    description: str = ""
    solution: str = ""
    noise: str = ""
    merged: tuple[str, ...] = ()
