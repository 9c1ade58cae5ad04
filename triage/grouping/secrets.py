"""Groups secrets: one credential at one place, however many scanners found it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from cypherfix_core.records.findings import Finding, Kind
from triage.credentials import credential_of
from triage.grouping.keys import FileOwner, Grouped, owner_of

_Scan = tuple[str, str]


def group_secrets(findings: Iterable[Finding]) -> Grouped:
    """A secret is known by its masked line, so that its key survives a move."""
    lines: defaultdict[tuple[FileOwner, str, int], list[Finding]] = defaultdict(list)
    for finding in findings:
        if (place := finding.location) and place.line:
            lines[owner_of(finding), place.path, place.line].append(finding)
        else:
            yield FileOwner(finding.repository or "", ()).key(Kind.SECRET, finding.id), [finding]
    seen: Counter[tuple[FileOwner, str, str]] = Counter()
    for (owner, path, _), on_line in sorted(lines.items()):
        for members in _distinct(on_line) if len(on_line) > 1 else [on_line]:
            texts = [f.location.code for f in members if f.location and f.location.code]
            text = min(texts) if texts else max(map(_kind, members)) or members[0].rule
            seen[owner, path, text] += 1
            yield owner.key(Kind.SECRET, path, text, str(seen[owner, path, text])), members


def _distinct(on_line: Sequence[Finding]) -> list[list[Finding]]:
    """Told apart by their values where the reports give them, else by their kinds."""
    marked: defaultdict[str, list[Finding]] = defaultdict(list)
    unmarked: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(on_line, key=lambda f: (f.secret_mark, f.rule, f.id)):
        if finding.secret_mark[:1] in ("", "#"):  # a number only counts a report's redacted values
            unmarked[_kind(finding)].append(finding)
        else:
            marked[finding.secret_mark].append(finding)
    secrets = list(marked.values())
    for kind in sorted(unmarked, reverse=True):  # those of no known kind come last
        first, *others = _matches(unmarked[kind])
        scans = set(map(_scan, first))
        fitting = [secret for secret in secrets if _may_be(secret, kind, scans)]
        if len(fitting) == 1 and not others:
            fitting[0] += first
        else:
            secrets += [first, *others]
    return secrets


def _matches(findings: Iterable[Finding]) -> list[list[Finding]]:
    """A scan that reports a line twice has found two secrets."""
    seen: Counter[_Scan] = Counter()
    matches: defaultdict[int, list[Finding]] = defaultdict(list)
    for finding in findings:
        seen[_scan(finding)] += 1
        matches[seen[_scan(finding)]].append(finding)
    return list(matches.values())


def _may_be(secret: Sequence[Finding], kind: str, scans: set[_Scan]) -> bool:
    is_of_kind = not kind or max(map(_kind, secret)) in (kind, "")
    return is_of_kind and scans.isdisjoint(map(_scan, secret))


def _scan(finding: Finding) -> _Scan:
    return finding.tool, finding.scope


def _kind(finding: Finding) -> str:
    credential = credential_of(finding.rule)
    return credential.name if credential else ""
