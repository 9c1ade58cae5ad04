"""Security findings in, checked pull requests out.

The names in `__all__` are the Python API (docs/python.md). Every other module is internal.
"""

from cypherfix.library.functions import check, fix, list_remediations, triage
from cypherfix.library.results import Campaign, Check, CheckedFix, Fix, Harness, Remediation, Triage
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
    "Triage",
    "check",
    "fix",
    "list_remediations",
    "triage",
]
