"""Recognises reports in forms that CypherFix does not read, to say which form to write instead."""

from cypherfix_core.reports.parsing.document import Document

# Keys of the first JSON object, the form that has them, and how to get a readable one.
_FORMS = (
    ({"packageManager", "vulnerabilities"}, "Snyk's JSON", "use --sarif-file-output=FILE"),
    ({"Issues", "Stats"}, "gosec's JSON", "use -fmt sarif"),
    ({"value", "children"}, "Yarn 4's audit", "scan yarn.lock with osv-scanner --format json"),
    ({"check_type", "results"}, "Checkov's JSON", "use -o sarif"),
    ({"scan_info", "warnings"}, "Brakeman's JSON", "use -f sarif"),
    ({"reportSchema", "dependencies"}, "Dependency-Check's JSON", "use --format SARIF"),
    ({"filePath", "messages"}, "ESLint's JSON", "use -f @microsoft/eslint-formatter-sarif"),
)


def advice_on(document: Document) -> str | None:
    for keys, form, step in _FORMS:
        if keys <= set(document.first_record):
            return f"{form}, which CypherFix does not read; {step}"
    return None
