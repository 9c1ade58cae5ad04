"""Reads JUnit XML, as pytest and Surefire write it."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from codefix.gate.interface import TestStatus

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_OUTCOMES = {"error": TestStatus.ERROR, "failure": TestStatus.FAILED, "skipped": TestStatus.SKIPPED}


def cases_in(reports: Iterable[bytes]) -> Iterator[tuple["Element", TestStatus]]:
    """A report that was cut short gives nothing, so its tests count as vanished."""
    from defusedxml import ElementTree

    for report in reports:
        try:
            suite = ElementTree.fromstring(report)
        except (ElementTree.ParseError, ValueError, LookupError):
            continue
        for case in suite.iter("testcase"):
            marks = (outcome for tag, outcome in _OUTCOMES.items() if case.find(tag) is not None)
            yield case, next(marks, TestStatus.PASSED)
