"""Every format that CypherFix reads."""

from cypherfix_core.reports.formats import (
    bandit,
    code_scanning,
    dependabot,
    epss,
    gitleaks,
    grype,
    kev,
    npm_audit,
    nuclei,
    openvas_csv,
    openvas_xml,
    osv_scanner,
    pip_audit,
    sarif,
    semgrep,
    trivy,
    trufflehog,
    zap,
)
from cypherfix_core.reports.interface import Format

FORMATS: tuple[Format, ...] = (
    sarif,
    bandit,
    pip_audit,
    trivy,
    grype,
    osv_scanner,
    npm_audit,
    dependabot,
    code_scanning,
    semgrep,
    gitleaks,
    trufflehog,
    nuclei,
    zap,
    openvas_xml,
    openvas_csv,
    kev,
    epss,
)
