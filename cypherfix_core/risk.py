"""A remediation's risk: the product of four estimates, each with its reason."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from cypherfix_core import file_roles
from cypherfix_core.host_checks import INFORMATIONAL
from cypherfix_core.records.findings import Confidence, Finding, Kind, Severity, Signal
from cypherfix_core.records.remediations import Category, Remediation, Tier
from cypherfix_core.records.repositories import Importance
from cypherfix_core.weaknesses import Weakness


class Estimate(NamedTuple):
    share: float  # above 0, and at most 1
    reason: str


# Is it real?
_EXPLOITED = Estimate(1, "an exploit worked")
_REPRODUCED = Estimate(1, "a harness reproduced it")
_TRIGGERED = Estimate(0.95, "a dynamic scan triggered it")
_AFFECTED = Estimate(0.8, "the version in use is affected")
_SEEN = Estimate(0.8, "a scanner saw it on the running host")
_BY_CONFIDENCE = {
    Confidence.CONFIRMED: Estimate(1, "the provider accepted the secret"),
    Confidence.HIGH: Estimate(0.85, "the scanner's confidence is high"),
    Confidence.MEDIUM: Estimate(0.65, "the scanner's confidence is medium"),
    None: Estimate(0.5, "a scanner reports it"),
    Confidence.LOW: Estimate(0.35, "the scanner's confidence is low"),
}
_NO_CREDENTIAL = Estimate(0.1, "what matched is unlikely to be a credential")
_DOUBT_LEFT = 0.75  # by each further scanner that agrees

# Will it be tried?
_IN_KEV = Estimate(1, "CISA lists it as exploited")
_ATTACKED = Estimate(1, "attackers can do the same")
_MALWARE = Estimate(1, "the package is itself the attack")
_INJECTION = Estimate(0.9, "attackers look for this kind of weakness first")
_SECRET = Estimate(0.7, "leaked secrets are soon tried")
_ACCESS = Estimate(0.6, "this kind of weakness is often attacked")
_IN_BROWSER = Estimate(0.4, "attacking it takes a victim's browser")
_NO_EPSS = Estimate(0.3, "no EPSS says how likely an attack is")
_UNKNOWN_KIND = Estimate(0.3, "nothing says how likely an attack is")
_CIRCUMSTANTIAL = Estimate(0.2, "attacking it takes luck or a foothold")
_HARDENING = Estimate(0.12, "it matters only beside another flaw")
_NOTICE = Estimate(0.02, "there is nothing to attack in it alone")
_LEAST_WITH_EPSS = 0.15

# How bad? CVSS counts as a tenth of itself.
_BY_SEVERITY = {
    Severity.CRITICAL: 1,
    Severity.HIGH: 0.8,
    Severity.MEDIUM: 0.55,
    Severity.LOW: 0.2,
    Severity.INFO: 0.05,
}
_BROKE_IN = Estimate(1, "an attack gained access or a credential")
_TAKEOVER = Estimate(1, "it runs an attacker's code")
_GRAVE_KIND = Estimate(0.8, "this kind of weakness does great harm")
_UNRATED = Estimate(0.55, "no scanner rated its harm")

# Is it exposed? Where it is, times its repository's importance.
_PUBLIC_HOST = Estimate(1, "it is on a public host")
_USABLE = Estimate(1, "whoever reads it can use it")
_HANDLER = Estimate(1, "it is in code that serves requests")
_SHIPPED = Estimate(0.85, "it is in shipped code")
_ANYWHERE = Estimate(0.85, "it counts wherever it is")
_ON_A_HOST = Estimate(0.7, "nothing shows that it can be reached from outside")
_SCRIPT = Estimate(0.4, "it is in a script that an operator runs")
_VENDORED = Estimate(0.25, "it is in vendored or built code")
_FOR_DEVELOPMENT = Estimate(0.25, "only development uses it")
_NOT_SHIPPED = Estimate(0.08, "it is in tests, examples or docs")
_BY_IMPORTANCE = {
    Importance.CRITICAL: 1,
    Importance.HIGH: 0.85,
    Importance.NORMAL: 0.7,
    Importance.LOW: 0.35,
}

_LEAST_RISK = 0.1

# Kinds of weakness, by a finding's `weakness` or else one of its CWEs.
_KINDS: dict[Estimate, tuple[str | int, ...]] = {
    _INJECTION: (
        *(Weakness.SQL_INJECTION, Weakness.SHELL_INJECTION, Weakness.EVAL),
        *(Weakness.UNSAFE_DESERIALIZATION, Weakness.UNSAFE_YAML),
        *(90, 287, 306, 434, 917, 943, 1336),
    ),
    _ACCESS: (
        *(Weakness.PATH_TRAVERSAL, Weakness.SSRF, Weakness.XXE, Weakness.DEBUG_MODE),
        *(Weakness.WORKFLOW_INJECTION, "zizmor:zizmor/dangerous-triggers"),
        *(94, 98, 347, 639, 643, 862, 863, 1321),
    ),
    _IN_BROWSER: (Weakness.XSS, Weakness.AUTOESCAPE_OFF),
    _CIRCUMSTANTIAL: (
        *(Weakness.CSRF, Weakness.OPEN_REDIRECT, Weakness.TLS_UNVERIFIED),
        *(Weakness.WEAK_HASH, Weakness.WEAK_RANDOM, Weakness.INSECURE_TEMP_FILE),
        *(93, 113, 116, 117, 190, 300, 319, 326, 327, 400, 1333),
    ),
    _HARDENING: (
        *(Weakness.COOKIE_NOT_SECURE, Weakness.COOKIE_NOT_HTTPONLY, Weakness.WEAK_TLS_VERSION),
        *(Weakness.NO_TIMEOUT, Weakness.NO_SERVER_TIMEOUT, Weakness.UNPINNED_ACTION),
        *(Weakness.PERSISTED_CREDENTIALS, Weakness.EXCESSIVE_PERMISSIONS),
        *(Weakness.ROOT_USER, Weakness.PRIVILEGE_ESCALATION, Weakness.NO_SECCOMP),
        "missing-header",
        *(250, 276, 521, 522, 605, 668, 693, 732),
    ),
    # Imports, calls without a shell, assertions and ignored errors.
    _NOTICE: (
        *(f"bandit:B{number}" for number in (101, 110, 112, *range(401, 416), 603, 606, 607)),
        *(f"gosec:G{number}" for number in range(501, 508)),
        *(INFORMATIONAL, 390, 703),
    ),
}
_BY_KIND = {
    f"CWE-{name}" if isinstance(name, int) else str(name): estimate
    for estimate, names in _KINDS.items()
    for name in names
}

_OF_A_VERSION = frozenset({Kind.DEPENDENCY, Kind.IMAGE, Kind.TECHNOLOGY})
_IN_A_FILE = frozenset({Kind.CODE, Kind.SECRET})
_SETTINGS_FILE = re.compile(r"\.(ya?ml|tf|hcl|bicep)$|(Docker|Container)file[^/]*$", re.IGNORECASE)
_DOCUMENT = re.compile(
    r"(^|/)(fixtures|__fixtures__|__mocks__|samples?)/|\.(mdx?|rst|adoc|example|sample)$"
    r"|(openapi|swagger|asyncapi|postman_collection)[^/]*\.(ya?ml|json)$",
    re.IGNORECASE,
)
_HANDLER_FILE = re.compile(
    r"(^|/)(routes?|routers?|views?|api|endpoints?)[/.]|(controller|handler|servlet)s?[/.]",
    re.IGNORECASE,
)
_SCRIPT_FILE = re.compile(
    r"^(scripts?|tools|hack|benchmarks?)/|/(migrations|management/commands)/"
    r"|(^|/)(cli|setup|manage|noxfile)\.py$"
)
_DEVELOPMENT_FILE = re.compile(
    r"(^|/)(\.devcontainer/|requirements[-_./](dev|test|docs|lint)|(dev|test|docs)[-_]requirements)"
)


def assess(
    remediation: Remediation, findings: Sequence[Finding], importance: Importance
) -> Remediation:
    """With the risk of its riskiest finding, given all that is known of the remediation."""
    proof = _Proof.of(remediation, findings)
    each = (
        (_real(one, proof), _tried(one, proof), _bad(one, proof), _exposed(one, proof))
        for one in findings
    )
    estimates = max(each, key=lambda four: (_product(four), four))
    risk, reason = _rank(estimates, importance, proof.is_attacked)
    return replace(remediation, risk=risk, rank_reason=reason)


class _Proof(NamedTuple):
    """What holds for all of a remediation's findings."""

    signals: frozenset[Signal]
    scanners: int  # without those whose confidence is low
    severity: Severity | None  # the highest, unless every one is assumed
    is_exploited: bool
    is_in_kev: bool
    is_reproduced: bool
    is_malware: bool

    @classmethod
    def of(cls, remediation: Remediation, findings: Sequence[Finding]) -> "_Proof":
        return cls(
            frozenset([earned.signal for earned in remediation.points]),
            len({one.tool for one in findings if one.confidence is not Confidence.LOW}),
            None if all(one.severity_assumed for one in findings) else remediation.severity,
            remediation.is_exploited,
            remediation.is_in_kev,
            remediation.is_reproduced,
            remediation.category == Category.MALWARE,
        )

    @property
    def broke_in(self) -> bool:
        return Signal.CHAIN_ACCESS_GAINED in self.signals or Signal.CHAIN_CREDENTIAL in self.signals

    @property
    def is_attacked(self) -> bool:
        return self.is_exploited or self.is_in_kev or self.is_malware or self.broke_in


def _real(finding: Finding, proof: _Proof) -> Estimate:
    if proof.is_exploited or proof.broke_in:
        return _EXPLOITED
    if proof.is_reproduced:
        return _REPRODUCED
    if Signal.DAST_CONFIRMED in finding.signals:
        return _TRIGGERED
    if finding.kind in _OF_A_VERSION:
        return _AFFECTED
    if finding.kind not in _IN_A_FILE:
        return _SEEN
    stated = _BY_CONFIDENCE[finding.confidence]
    if finding.confidence is Confidence.CONFIRMED:
        return stated
    if finding.kind is Kind.SECRET and Signal.SECRET_EXPOSED not in finding.signals:
        return _NO_CREDENTIAL
    if proof.scanners < 2 or finding.confidence is Confidence.LOW:
        return stated
    doubt = (1 - stated.share) * _DOUBT_LEFT ** (proof.scanners - 1)
    return Estimate(1 - doubt, f"{proof.scanners} scanners agree on it")


def _tried(finding: Finding, proof: _Proof) -> Estimate:
    if proof.is_attacked:
        return _IN_KEV if proof.is_in_kev else _MALWARE if proof.is_malware else _ATTACKED
    if finding.epss is not None:
        # EPSS looks 30 days ahead and is mostly tiny, while a flaw stays open for longer.
        share = _LEAST_WITH_EPSS + (1 - _LEAST_WITH_EPSS) * math.sqrt(finding.epss)
        return Estimate(share, f"its EPSS is {finding.epss:.2%}")
    return _kind_of_weakness(finding)


def _kind_of_weakness(finding: Finding) -> Estimate:
    if finding.kind is Kind.SECRET:
        return _SECRET
    # An advisory's CWE is about the package's code, which an attacker may have no way to.
    if finding.kind in _OF_A_VERSION or (finding.advisories and finding.kind is Kind.HOST):
        return _NO_EPSS
    for name in (finding.weakness, finding.weakness.partition(":")[0], *finding.cwes):
        if name in _BY_KIND:
            return _BY_KIND[name]
    if finding.severity is Severity.CRITICAL:
        return _UNKNOWN_KIND
    if finding.kind in (Kind.CONFIGURATION, Kind.CERTIFICATE):
        return _CIRCUMSTANTIAL
    is_setting = finding.location and _SETTINGS_FILE.search(finding.location.path)
    return _HARDENING if is_setting else _UNKNOWN_KIND


def _bad(finding: Finding, proof: _Proof) -> Estimate:
    if proof.broke_in or proof.is_malware:
        return _BROKE_IN if proof.broke_in else _TAKEOVER
    if finding.cvss:
        return Estimate(min(finding.cvss / 10, 1), f"its CVSS is {finding.cvss:.1f}")
    if severity := proof.severity if finding.severity_assumed else finding.severity:
        return Estimate(_BY_SEVERITY[severity], f"its severity is {severity}")
    return _GRAVE_KIND if _kind_of_weakness(finding) in (_INJECTION, _SECRET) else _UNRATED


def _exposed(finding: Finding, proof: _Proof) -> Estimate:
    if Signal.CHAIN_REACHABILITY in finding.signals:
        return _PUBLIC_HOST
    if finding.confidence is Confidence.CONFIRMED:
        return _USABLE
    if finding.is_development:
        place = _FOR_DEVELOPMENT
    elif finding.location:
        place = _place_of(finding.location.path, is_code=finding.kind is Kind.CODE)
    else:
        place = _ON_A_HOST if finding.assets and finding.kind is not Kind.SECRET else _SHIPPED
    return _ANYWHERE if proof.is_attacked and place.share < _ANYWHERE.share else place


@lru_cache(1 << 16)
def _place_of(path: str, *, is_code: bool) -> Estimate:
    if file_roles.is_test_or_example(path) or _DOCUMENT.search(path):
        return _NOT_SHIPPED
    if _DEVELOPMENT_FILE.search(path):
        return _FOR_DEVELOPMENT
    if not is_code:  # a secret or a vulnerable package in a bundle is as exposed as any
        return _SHIPPED
    if file_roles.is_vendored_or_built(path):
        return _VENDORED
    if _SCRIPT_FILE.search(path):
        return _SCRIPT
    return _HANDLER if _HANDLER_FILE.search(path) and not _SETTINGS_FILE.search(path) else _SHIPPED


def _product(estimates: Sequence[Estimate]) -> float:
    return math.prod([one.share for one in estimates])


@lru_cache(4096)
def _rank(
    estimates: tuple[Estimate, ...], importance: Importance, is_attacked: bool
) -> tuple[float, str]:
    """The risk, and the sentence that explains it."""
    *others, place = estimates
    where = (
        "" if importance is Importance.NORMAL else f", in a repository of {importance} importance"
    )
    exposure = Estimate(place.share * _BY_IMPORTANCE[importance], place.reason + where)
    risk = max(round(100 * _product([*others, exposure]), 1), _LEAST_RISK)
    *clauses, last = (f"{one.reason} ({one.share:.0%})" for one in (*others, exposure))
    reason = f"{', '.join(clauses)}, and {last}"
    if is_attacked and risk < Tier.ACT_NOW.least_risk:
        risk, reason = Tier.ACT_NOW.least_risk, f"{reason}; what is being exploited ranks no lower"
    return risk, f"{reason[0].upper()}{reason[1:]}."
