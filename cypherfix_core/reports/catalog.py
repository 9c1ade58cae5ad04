"""Every format that CypherFix reads."""

from cypherfix_core.reports.formats import bandit, pip_audit, sarif
from cypherfix_core.reports.interface import Format

FORMATS: tuple[Format, ...] = (sarif, bandit, pip_audit)
