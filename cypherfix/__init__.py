"""Security findings in, checked pull requests out.

The names in `__all__` are the Python API (docs/python.md). Every other module is internal.
"""

from cypherfix.library.functions import (
    add_standing_rule,
    check,
    fix,
    list_remediations,
    list_standing_rules,
    triage,
    undo_standing_rule,
)
from cypherfix.library.results import (
    Campaign,
    Check,
    CheckedFix,
    Fix,
    Harness,
    Remediation,
    StandingRule,
    Triage,
)
from cypherfix_core.errors import CypherFixError, InputError

__all__ = [
    "Campaign",
    "Check",
    "CheckedFix",
    "CypherFixError",
    "Fix",
    "Harness",
    "InputError",
    "Remediation",
    "StandingRule",
    "Triage",
    "add_standing_rule",
    "check",
    "fix",
    "list_remediations",
    "list_standing_rules",
    "triage",
    "undo_standing_rule",
]
