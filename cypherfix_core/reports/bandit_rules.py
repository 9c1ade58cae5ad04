"""What Bandit's rules mean, for its JSON, its SARIF and the built-in scan alike."""

import re
from collections.abc import Sequence

from cypherfix_core.records.findings import Severity

SEVERITIES = {"LOW": Severity.LOW, "MEDIUM": Severity.MEDIUM, "HIGH": Severity.HIGH}

# Bandit has written CWEs into its reports only since 1.7.3.
_RULES_BY_CWE = {
    20: (*range(313, 321), *range(405, 412), 506),
    22: (202, 310),
    78: (102, 307, 404, *range(601, 608)),
    79: (308, 704),
    80: (702, 703),
    89: (608, 610, 611),
    94: (201, 612, 701),
    155: (609,),
    259: (105, 106, 107),
    284: (412,),
    295: (323, 501, 507),
    319: (309, 312, 321, 401, 402, 415, 508, 509),
    326: (505,),
    327: (303, 304, 305, 324, 413, 502, 503, 504),
    330: (311,),
    377: (108, 306, 325),
    400: (113,),
    494: (615,),
    502: (301, 302, 403, 614),
    605: (104,),
    703: (101, 110, 112),
    732: (103,),
    838: (613,),
}
CWES = {f"B{rule}": f"CWE-{cwe}" for cwe, rules in _RULES_BY_CWE.items() for rule in rules}

_QUOTED_VALUE = re.compile(r"([^:]*): '(.*)'\s*", re.DOTALL)


def covered_lines(rule: str, line: int, line_range: Sequence[int]) -> tuple[int, int]:
    """The first and last line of what a result is about.

    Bandit's own line may be that of one argument, and differs between its versions. Its range is
    the whole call, but for a rule about one string it is whatever holds the string.
    """
    if rule in ("B104", "B105", "B106", "B108"):
        return line, line
    lines = [number for number in (line, *line_range[:1], *line_range[-1:]) if number > 0]
    return min(lines, default=0), max(lines, default=0)


def split_message(rule: str, message: str) -> tuple[str, str | None]:
    """The message without the password that it quotes, and that password."""
    if rule in ("B105", "B106", "B107") and (match := _QUOTED_VALUE.fullmatch(message)):
        return match[1], match[2]
    return message, None
