"""Turn a scanner's observations into findings: tied to a repository, masked, with stable ids."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from unicodedata import normalize

from msgspec.structs import replace

from cypherfix_core.prose import note
from cypherfix_core.records.findings import (
    Asset,
    Finding,
    Hunk,
    Kind,
    Location,
    Signal,
    fingerprint,
)
from cypherfix_core.reports.coverage import cover, scope_in
from cypherfix_core.reports.interface import Observation, Reading, Report, Target
from cypherfix_core.reports.secrets import Secrets, is_exposed, marks_of, value_hash
from cypherfix_core.reports.tying import Tied, slug_of, tie
from cypherfix_core.reports.tying.sources import LONGEST_LINE, shown
from cypherfix_core.reports.vocabulary.ratings import assumed_severity, marks_malware
from cypherfix_core.weaknesses import Weakness, classify, narrow

_MAX_LINE = 200
_MAX_NOTE = 500
_MAX_DESCRIPTION = 4000

_classify = lru_cache(maxsize=4096)(classify)


def make_report(
    path: str, format_name: str, source: str, reading: Reading, targets: Sequence[Target]
) -> Report:
    """`path` is the name that it is listed under, and `source` is as in `Report`."""
    unparsed: set[str] = set()
    results = sorted(
        _without_repeats(tie(reading.observations, targets, unparsed)),
        key=lambda tied: (tied.repository or "", tied.path, tied.line, tied.observation.rule),
    )
    secrets = Secrets(results)
    seen = Counter[str]()
    findings, hashes = [], {}
    for tied in results:
        finding = _finding(tied, secrets)
        seen[finding.id] += 1  # identical lines are told apart by their order in the file
        if (order := seen[finding.id]) > 1:
            finding = replace(finding, id=fingerprint(finding.id, order))
        findings.append(finding)
        if finding.kind is Kind.SECRET:
            hashes[finding.id] = value_hash(tied)
    untied = [_subject(tied) for tied in results if _lacks_repository(tied)]
    missing = [_subject(tied) for tied in results if tied.is_missing]
    notes = (
        *(f"{gap.file}: {gap.reason}" if gap.file else gap.reason for gap in reading.gaps),
        *reading.notes,
        *note("finding", "tied to no repository (name one with --repo)", untied),
        *note("finding", "in files that the repository does not have", missing),
        *note("lockfile", "could not be parsed, and so gave no versions", sorted(unparsed)),
    )
    gaps = (f"{path}{gap.file and '/'}{gap.file}: {gap.reason}" for gap in reading.gaps)
    return Report(
        path,
        format_name,
        reading.results,
        tuple(findings),
        notes=tuple(_one_line(secrets.hide(text), _MAX_NOTE) for text in notes),
        feed=reading.feed,
        coverage=tuple(cover(reading, results, targets)),
        source=source,
        gaps=tuple(_one_line(secrets.hide(text), _MAX_NOTE) for text in gaps),
        secret_hashes=hashes,
    )


def _lacks_repository(tied: Tied) -> bool:
    """What was seen on a host or in an image needs none."""
    return tied.repository is None and not tied.observation.assets


def _without_repeats(results: Iterable[Tied]) -> Iterator[Tied]:
    """Advisory databases list the same entry more than once."""
    seen = set()
    for tied in results:
        if package := tied.observation.package:
            key = (
                tied.repository or tied.observation.origin,
                tied.path,
                tied.observation.subject,
                tied.observation.detail,
                tied.observation.tool,
                tied.observation.rule,
                package,
                tied.observation.assets,
            )
            if key in seen:
                continue
            seen.add(key)
        yield tied


def _finding(tied: Tied, secrets: Secrets) -> Finding:
    seen = tied.observation
    rule = secrets.mask(seen.rule, ())
    title = _one_line(secrets.hide(seen.title, tied), _MAX_LINE)
    line = secrets.line(tied, tied.line).strip() if tied.line in tied.excerpt else ""
    line = line if len(line) <= LONGEST_LINE else ""
    hidden = secrets.hide(line, tied)
    # A session finds the line again with the detectors alone, so other masking spoils the match.
    is_findable = line and hidden == secrets.mask(tied.excerpt[tied.line].strip(), ())
    location = Location(tied.path, tied.line, tied.end_line, hidden if is_findable else "")
    is_secret = seen.kind is Kind.SECRET
    signals = seen.signals + (Signal.SECRET_EXPOSED,) * (is_secret and is_exposed(tied))
    return Finding(
        id=_id_of(tied, hidden or title, secrets),
        kind=seen.kind,
        tool=seen.tool,
        scope=scope_in(seen.tool, tied.repository, seen.origin, seen.subject),
        rule=rule,
        title=title,
        severity=seen.severity or assumed_severity(is_malicious=_is_malicious(seen)),
        severity_assumed=seen.severity is None,
        weakness=narrow(_weakness(seen, rule), line),
        repository=tied.repository,
        location=location if tied.path else None,
        package=seen.package and replace(seen.package, version=secrets.hide(seen.package.version)),
        description=_clipped(secrets.hide(seen.description, tied), _MAX_DESCRIPTION),
        evidence=_evidence(tied, secrets)
        or _clipped(secrets.hide(seen.evidence, tied), _MAX_DESCRIPTION),
        solution=_clipped(secrets.hide(seen.solution, tied), _MAX_DESCRIPTION),
        suggestion=_suggestion(tied, secrets),
        advisories=seen.advisories,
        cwes=seen.cwes,
        cvss=seen.cvss,
        epss=seen.epss,
        assets=_assets(tied, secrets),
        secret_mark=seen.secret_mark,
        signals=tuple(dict.fromkeys(signals)) if signals else (),
        confidence=seen.confidence,
        is_development=seen.is_development,
    )


def _is_malicious(seen: Observation) -> bool:
    return seen.kind is Kind.DEPENDENCY and marks_malware(seen.advisories, seen.cwes)


def _id_of(tied: Tied, text: str, secrets: Secrets) -> str:
    """`text` is its masked line, or else its title."""
    seen = tied.observation
    if seen.package:
        text = seen.package.name
    elif seen.kind is Kind.SECRET:
        # With a commit, it stays whatever becomes of the line.
        text = "" if seen.detail else " ".join([text, *marks_of(tied)])
    elif seen.place and seen.place.fragment:
        text = secrets.hide(seen.place.fragment.strip(), tied)
    owner = tied.repository or slug_of(seen.origin) or None
    parts = (seen.tool, seen.rule, tied.path, text, *filter(None, (seen.subject, seen.detail)))
    # macOS spells an accent as two characters, where others have one.
    return fingerprint(owner, normalize("NFC", "\0".join(parts)))


def _assets(tied: Tied, secrets: Secrets) -> tuple[Asset, ...]:
    """A repository that the project does not list is one, so that its files stay its own."""
    seen = tied.observation
    if seen.origin and _lacks_repository(tied):
        return (_asset(Asset("repository", slug_of(seen.origin)), secrets),)
    return tuple([_asset(asset, secrets) for asset in seen.assets]) if seen.assets else ()


def _asset(asset: Asset, secrets: Secrets) -> Asset:
    url = asset.url and _one_line(secrets.hide(asset.url), _MAX_NOTE)
    return replace(asset, name=_one_line(secrets.hide(asset.name), _MAX_LINE), url=url)


def _weakness(seen: Observation, rule: str) -> str:
    if seen.weakness:
        return seen.weakness
    if seen.kind is Kind.SECRET:
        return Weakness.HARDCODED_SECRET.value
    # An advisory's CWE is about the package's code, which no recipe should look for here.
    return _classify(seen.tool, rule, () if seen.advisories else seen.cwes)


def _evidence(tied: Tied, secrets: Secrets) -> str:
    if not tied.excerpt:
        return ""
    numbers = [number for number in shown(tied.line, tied.end_line) if number in tied.excerpt]
    lines = [secrets.line(tied, number).rstrip() for number in numbers]
    text = "\n".join([line if len(line) <= LONGEST_LINE else "…" for line in lines])
    hidden = zip(numbers, secrets.hide(text, tied).split("\n"), strict=False)
    return "\n".join([f"{at} {_clipped(line, _MAX_LINE)}" for at, line in hidden if line])


def _suggestion(tied: Tied, secrets: Secrets) -> tuple[Hunk, ...]:
    """A masked suggestion would write the mask into the code, so it is dropped whole."""
    for hunk in tied.suggestion:
        first = tied.line + hunk.offset
        numbers = range(first, first + hunk.before.count("\n") + 1)
        is_masked = any(secrets.hide(text, tied) != text for text in (hunk.before, hunk.after))
        if is_masked or any(secrets.withholds(tied.path, number) for number in numbers):
            return ()
    return tied.suggestion


def _subject(tied: Tied) -> str:
    seen = tied.observation
    if seen.package:
        return seen.package.name
    return tied.path or (seen.place.path if seen.place else "")


def _one_line(text: str, limit: int) -> str:
    return _clipped(" ".join(text.split()), limit)


def _clipped(text: str, limit: int) -> str:
    """Mask first: half a token no longer looks like one."""
    return text if len(text) <= limit else text[: limit - 1] + "…"
