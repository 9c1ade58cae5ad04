"""A finding: one normalised observation from a scanner or the graph."""

import hashlib
from enum import StrEnum

from msgspec import Struct


class Severity(StrEnum):
    INFO = "info"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        """Higher is worse. Compare ranks: the members themselves compare as text."""
        return _RANKS[self]


_RANKS = {severity: rank for rank, severity in enumerate(Severity)}


class Confidence(StrEnum):
    """How sure a scanner is that the flaw is real."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CONFIRMED = "confirmed"  # it tried the secret, and the provider accepted it


class Kind(StrEnum):
    """What a finding is about, which decides how it is grouped and who can fix it."""

    CODE = "code"  # a weakness at a place in a file
    DEPENDENCY = "dependency"  # an advisory against a package
    IMAGE = "image"  # an advisory against a package of an image's operating system
    SECRET = "secret"  # a credential or a sensitive file
    TECHNOLOGY = "technology"  # an advisory against software that a host runs
    ENDPOINT = "endpoint"  # a weakness seen from outside, in the running application
    CONFIGURATION = "configuration"  # a header, a DNS record, an open service
    CERTIFICATE = "certificate"
    HOST = "host"  # anything else that was seen on a host


class Signal(StrEnum):
    CHAIN_EXPLOIT_SUCCESS = "CHAIN_EXPLOIT_SUCCESS"
    CONFIRMED_EXPLOIT = "CONFIRMED_EXPLOIT"
    CHAIN_ACCESS_GAINED = "CHAIN_ACCESS_GAINED"
    CISA_KEV = "CISA_KEV"
    CHAIN_CREDENTIAL = "CHAIN_CREDENTIAL"
    SECRET_EXPOSED = "SECRET_EXPOSED"
    CHAIN_REACHABILITY = "CHAIN_REACHABILITY"
    DAST_CONFIRMED = "DAST_CONFIRMED"
    INJECTABLE_PARAM = "INJECTABLE_PARAM"
    CVSS_SCORE = "CVSS_SCORE"
    CERT_EXPIRED = "CERT_EXPIRED"
    CERT_WEAK = "CERT_WEAK"
    GVM_QOD = "GVM_QOD"
    SEVERITY_WEIGHT = "SEVERITY_WEIGHT"


# A triage holds these by the hundred thousand, and none is in a cycle: hence `gc=False`.
class Location(Struct, frozen=True, omit_defaults=True, gc=False):
    """A place in a file. The path is relative to the repository's root, with forward slashes."""

    path: str
    line: int = 0  # counted from 1; 0 means the whole file
    end_line: int = 0  # inclusive
    code: str = ""  # the text of `line`, stripped and masked, by which it is found after a move

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Hunk(Struct, frozen=True, gc=False):
    """Whole lines, joined by line feeds, and what a scanner would put in their place."""

    offset: int  # of the first, from the finding's line
    before: str
    after: str


class Package(Struct, frozen=True, omit_defaults=True, gc=False):
    """A vulnerable package or technology, and the versions that clear one advisory."""

    ecosystem: str  # as OSV spells it ("PyPI", "npm"); empty when unknown
    name: str
    version: str = ""
    fixed_versions: tuple[str, ...] = ()


class Asset(Struct, frozen=True, omit_defaults=True, gc=False):
    type: str
    name: str
    url: str | None = None
    ip: str | None = None
    port: int | None = None


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Every text in a finding is already masked."""

    id: str  # a fingerprint that survives moved lines and a rescan
    kind: Kind
    tool: str  # in lower case
    scope: str  # what the scan covered: its tool, repository and subject
    rule: str  # the tool's own name for the check or the advisory
    title: str
    severity: Severity
    severity_assumed: bool = False
    weakness: str = ""  # a `Weakness` where we know one, else a name that is stable for the rule
    repository: str | None = None  # the name of one of the project's repositories
    location: Location | None = None  # for a dependency, its manifest
    package: Package | None = None
    description: str = ""
    evidence: str = ""
    solution: str = ""
    suggestion: tuple[Hunk, ...] = ()  # the scanner's own fix, if masking leaves all of it as it is
    advisories: tuple[str, ...] = ()  # every name of it: CVE, GHSA, PYSEC
    cwes: tuple[str, ...] = ()  # "CWE-89"
    capecs: tuple[str, ...] = ()
    cvss: float | None = None
    epss: float | None = None
    assets: tuple[Asset, ...] = ()
    attack_path: str = ""
    secret_mark: str = ""  # tells the secrets of one line apart; reveals none
    secret_digest: str = ""  # a keyed hash of the secret, which shows when another replaces it
    reported_id: str = ""  # the id that reports give it, where better masking has changed that
    remediation_id: str = ""  # the one that it keeps, though better masking changed its key
    signals: tuple[Signal, ...] = ()  # those that this observation shows by itself
    is_untracked: bool = False  # its file has not been seen on the base branch
    confidence: Confidence | None = None
    is_development: bool = False  # its package is needed only to build or test

    @property
    def cves(self) -> tuple[str, ...]:
        return tuple(name for name in self.advisories if name.startswith("CVE-"))


def fingerprint(*parts: object, length: int = 16) -> str:
    """A stable id for whatever the parts identify."""
    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]
