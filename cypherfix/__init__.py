"""Security findings in, checked pull requests out.

The names in `__all__` are the Python API (docs/python.md). Every other module is internal.
"""

from cypherfix.library.functions import fix, list_remediations, triage
from cypherfix.library.results import Campaign, Check, Fix, Remediation, Triage
from cypherfix_core.errors import CypherFixError, InputError

__all__ = [
    "Campaign",
    "Check",
    "CypherFixError",
    "Fix",
    "InputError",
    "Remediation",
    "Triage",
    "fix",
    "list_remediations",
    "triage",
]
