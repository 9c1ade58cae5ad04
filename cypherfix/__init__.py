"""Security findings in, checked pull requests out.

The names in `__all__` are the Python API (docs/python.md). Every other module is internal.
"""

from cypherfix.library.functions import (
    add_standing_rule,
    check,
    fix,
    list_remediations,
    list_standing_rules,
    revise,
    status,
    triage,
    undo_standing_rule,
)
from cypherfix.library.results import (
    Campaign,
    Check,
    CheckedFix,
    Figures,
    Fix,
    Harness,
    PullRequest,
    Remediation,
    RepositoryFigures,
    StandingRule,
    Status,
    Triage,
)
from cypherfix_core.errors import CypherFixError, InputError

__all__ = [
    "Campaign",
    "Check",
    "CheckedFix",
    "CypherFixError",
    "Figures",
    "Fix",
    "Harness",
    "InputError",
    "PullRequest",
    "Remediation",
    "RepositoryFigures",
    "StandingRule",
    "Status",
    "Triage",
    "add_standing_rule",
    "check",
    "fix",
    "list_remediations",
    "list_standing_rules",
    "revise",
    "status",
    "triage",
    "undo_standing_rule",
]
