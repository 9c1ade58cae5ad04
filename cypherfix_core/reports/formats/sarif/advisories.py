"""Read a SARIF result about a published advisory, in a dependency or in an image."""

import re

from msgspec.structs import asdict, replace

from cypherfix_core.records.findings import Kind, Package
from cypherfix_core.reports.formats.dependency_check import file_of
from cypherfix_core.reports.formats.packages import ADVISORY, in_image, title_of
from cypherfix_core.reports.formats.sarif.packages import Clues, Named
from cypherfix_core.reports.formats.sarif.rules import Described, find_score, plain, texts_at
from cypherfix_core.reports.interface import Observation
from cypherfix_core.reports.vocabulary.ecosystems import image_name
from cypherfix_core.reports.vocabulary.npm_ranges import Unversioned
from cypherfix_core.reports.vocabulary.ratings import severity_named, severity_of_cvss

_GRYPE_IMAGE = re.compile(r" was found in image (\S++) at: ")


def is_about_a_licence(described: Described) -> bool:
    is_tagged = not described.tags.isdisjoint(("license", "licence"))
    return is_tagged or described.rule.id.startswith("snyk:lic:")


def as_advisories(seen: Observation, clues: Clues, image: str) -> list[Observation]:
    """One for each package; none if it is about no advisory. `image` is the run's, if any."""
    rule, summary = clues.rule, plain(clues.rule.full_description)
    # Only the result's own names: a description mentions related advisories too.
    own = [seen.rule, *filter(ADVISORY.fullmatch, texts_at(rule.properties, "tags"))]
    is_trivy = seen.tool == "trivy"  # it makes a security-severity up when it has no CVSS
    score = find_score("cvssv3_baseScore" if is_trivy else "security-severity", rule.properties)
    seen = replace(seen, description=summary or clues.message, cvss=score)
    if named := clues.as_known_tools_write():
        own.append(summary if seen.rule.startswith("SNYK-") else clues.message)
    elif seen.tool == "govulncheck":
        named = clues.as_govulncheck_writes()
        seen = replace(seen, description=f"{clues.message}\n\n{plain(rule.help)}".strip())
    elif _may_be_about_a_package(seen, own) and (named := clues.by_url_or_label()):
        seen = _rated_by_properties(seen, clues)
    if not named and not ADVISORY.match(seen.rule):
        return []
    names = ADVISORY.findall(" ".join(own))
    seen = replace(seen, advisories=tuple(dict.fromkeys(names or [seen.rule])))
    if stated := _GRYPE_IMAGE.search(clues.message):
        image = image_name(stated[1])
    if is_trivy and not image and any(one.is_of_system for one in named):
        image = image_name(clues.path)  # which it gives in place of a file
    if not named:
        return [in_image(seen, image, is_of_system=False)]
    return [_in_package(seen, one, image) for one in named]


def _may_be_about_a_package(seen: Observation, names: list[str]) -> bool:
    """A flaw at a line of code may name the package that the code belongs to."""
    return any(map(ADVISORY.search, names)) or not seen.place or seen.place.line <= 1


def _rated_by_properties(seen: Observation, clues: Clues) -> Observation:
    """Dependency-Check gives all its results one level."""
    bags = (clues.result.properties, clues.rule.properties)
    if seen.cvss or find_score("security-severity", *bags):
        return seen
    cvss = find_score("cvssv3_baseScore", *bags) or find_score("cvssv2_score", *bags)
    words = (severity_named(word) for bag in bags for word in texts_at(bag, "severity"))
    severity = severity_of_cvss(cvss) or next(filter(None, words), seen.severity)
    return replace(seen, severity=severity, cvss=cvss)


def _in_package(seen: Observation, named: Named, image: str) -> Observation:
    package = named.package
    seen = replace(seen, kind=Kind.DEPENDENCY, package=package)
    if seen.tool == "dependency-check":
        place = seen.place and replace(seen.place, path=file_of(seen.place.path))
        seen = replace(seen, title=title_of(seen.rule, package), place=place)
    if seen.place and _is_a_name(seen.place.path, package):
        seen = replace(seen, place=None)
    if seen.tool == "govulncheck" and not package.version:
        seen = Unversioned(**asdict(seen), affected="*")
    return in_image(seen, image, is_of_system=named.is_of_system)


def _is_a_name(path: str, package: Package) -> bool:
    """Some tools put the package where a file should be."""
    return path.startswith("pkg:") or path.endswith(f"{package.name}@{package.version}")
