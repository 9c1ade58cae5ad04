"""Find a SARIF result's rule, and read what the two say of severity, CWEs and wording."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from msgspec import Struct

from cypherfix_core.records.findings import Confidence, Severity
from cypherfix_core.reports.formats.sarif.schema import (
    Component,
    Message,
    Reference,
    Result,
    Rule,
    Run,
)
from cypherfix_core.reports.vocabulary.ratings import (
    confidence_named,
    cvss_of,
    cwes_in,
    severity_named,
    severity_of_cvss,
)

_T = TypeVar("_T")

_LEVELS = {
    "error": Severity.HIGH,
    "warning": Severity.MEDIUM,
    "note": Severity.LOW,
    "none": Severity.INFO,
}
_WORDS = frozenset(severity.value for severity in Severity)
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d{1,3})\}")
_LINK_TO_LOCATION = re.compile(r"\[([^\[\]]*+)\]\(\d++\)")


class Described(Struct, frozen=True):
    """A rule, with what is worked out once for all its results."""

    rule: Rule
    component: Component
    tags: frozenset[str]
    cwes: tuple[str, ...]
    level: str | None
    confidence: Confidence | None


class Rules:
    def __init__(self, run: Run) -> None:
        self._driver, self._extensions = run.tool.driver, run.tool.extensions or ()
        self._levels = {
            override.descriptor.id or self._id_at(override.descriptor): override.configuration.level
            for invocation in run.invocations or ()
            for override in invocation.rule_configuration_overrides or ()
        }
        self._by_id = {
            rule.id: (rule, component)
            for component in (*reversed(self._extensions), self._driver)
            for rule in component.rules or ()
        }
        self._described: dict[tuple[str, Reference], Described] = {}

    def find(self, result: Result) -> Described:
        reference = result.rule or Reference()
        if result.rule_index is not None and reference.index < 0:
            reference = Reference(reference.id, result.rule_index, "", reference.tool_component)
        key = (result.rule_id or reference.id, reference)
        if key not in self._described:
            self._described[key] = self._describe(*self._look_up(*key))
        return self._described[key]

    def _look_up(self, rule_id: str, reference: Reference) -> tuple[Rule, Component]:
        component = self._component(reference)
        rule = _at(component.rules, reference.index)
        # Some tools write a wrong index. An id may add a part to its rule's: "CA5350/md5".
        if rule and (not rule_id or f"{rule_id}/".startswith(f"{rule.id}/")):
            return rule, component
        found = self._by_id.get(rule_id) or self._by_id.get(rule_id.rpartition("/")[0] or rule_id)
        return found or (Rule(id=rule_id), component)

    def _component(self, reference: Reference) -> Component:
        index = reference.tool_component.index if reference.tool_component else -1
        return _at(self._extensions, index) or self._driver

    def _id_at(self, reference: Reference) -> str:
        rule = _at(self._component(reference).rules, reference.index)
        return rule.id if rule else ""

    def _describe(self, rule: Rule, component: Component) -> Described:
        default = rule.default_configuration.level if rule.default_configuration else None
        taxa = [relationship.target for relationship in rule.relationships or () if relationship]
        tags = frozenset(tag.lower() for tag in texts_at(rule.properties, "tags"))
        cwes = find_cwes(rule.properties, taxa)
        level = self._levels.get(rule.id) or default
        return Described(rule, component, tags, cwes, level, self._confidence(rule, tags))

    def _confidence(self, rule: Rule, tags: frozenset[str]) -> Confidence | None:
        """Semgrep's is a tag. Only CodeQL means its `precision`: others write one for all rules."""
        if self._driver.name.lower().startswith("codeql"):
            return confidence_named((rule.properties or {}).get("precision"))
        words = (tag.removesuffix(" confidence") for tag in tags if tag.endswith(" confidence"))
        return confidence_named(min(words, default=None))


def find_cwes(properties: Mapping[str, Any] | None, taxa: Sequence[Reference]) -> tuple[str, ...]:
    if not properties and not taxa:
        return ()
    texts = [*texts_at(properties, "tags"), *texts_at(properties, "cwe")]
    for taxon in taxa:
        is_cwe = taxon.tool_component and taxon.tool_component.name.upper() == "CWE"
        texts.append(f"CWE-{taxon.id}" if is_cwe else taxon.id)
    return cwes_in(text for text in texts if "cwe" in text.lower())  # a bare number is no CWE


def find_severity(result: Result, described: Described) -> Severity | None:
    """The tool's own word, else its score, else the level."""
    bags = (result.properties, described.rule.properties)
    words = [
        *texts_at(result.properties, "issue_severity"),
        *texts_at(bags[1], "security-severity"),
    ]
    if len(tagged := described.tags & _WORDS) == 1:
        words += tagged
    for word in words:
        if severity := severity_named(word):
            return severity
    if score := find_score("security-severity", *bags):
        return severity_of_cvss(score)
    level = (result.level or described.level or "").lower()
    # Checkov has no severities without an account, and calls every result an error.
    is_unrated = level == "error" and described.component.name.lower() == "checkov"
    return None if is_unrated else _LEVELS.get(level)


def find_score(key: str, *bags: Mapping[str, Any] | None) -> float | None:
    return next(filter(None, (cvss_of(bag.get(key)) for bag in bags if bag)), None)


def render(message: Message, described: Described) -> str:
    text = plain(message)
    if not text:
        own, shared = described.rule.message_strings, described.component.global_message_strings
        text = plain((own or {}).get(message.id) or (shared or {}).get(message.id))
    if arguments := message.arguments:
        text = _PLACEHOLDER.sub(
            lambda match: (_at(arguments, int(match[1])) or "") if match[1] else match[0][0], text
        )
    return _LINK_TO_LOCATION.sub(r"\1", text) if "](" in text else text


def plain(message: Message | None) -> str:
    return (message.text or message.markdown or "") if message else ""


def texts_at(properties: Mapping[str, Any] | None, key: str) -> list[str]:
    value = properties.get(key) if properties else None
    return [text for text in (value if isinstance(value, list) else [value]) if type(text) is str]


def _at(items: Sequence[_T] | None, index: int) -> _T | None:
    return items[index] if items and 0 <= index < len(items) else None
