"""The weaknesses that CypherFix knows by name, whichever scanner reports them."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache


class Weakness(StrEnum):
    SQL_INJECTION = "sql-injection"
    SHELL_INJECTION = "shell-injection"
    UNSAFE_YAML = "unsafe-yaml"
    EVAL = "eval"
    TLS_UNVERIFIED = "tls-unverified"
    NO_TIMEOUT = "no-timeout"
    DEBUG_MODE = "debug-mode"
    AUTOESCAPE_OFF = "autoescape-off"
    INSECURE_TEMP_FILE = "insecure-temp-file"
    WEAK_RANDOM = "weak-random"
    UNSAFE_DESERIALIZATION = "unsafe-deserialization"
    HARDCODED_SECRET = "hardcoded-secret"
    WEAK_HASH = "weak-hash"
    XSS = "xss"
    XXE = "xxe"
    PATH_TRAVERSAL = "path-traversal"
    SSRF = "ssrf"
    OPEN_REDIRECT = "open-redirect"
    COOKIE_NOT_SECURE = "cookie-not-secure"
    COOKIE_NOT_HTTPONLY = "cookie-not-httponly"
    CSRF = "csrf"
    WEAK_TLS_VERSION = "weak-tls-version"
    NO_SERVER_TIMEOUT = "no-server-timeout"
    WORKFLOW_INJECTION = "workflow-injection"
    UNPINNED_ACTION = "unpinned-action"
    PERSISTED_CREDENTIALS = "persisted-credentials"
    EXCESSIVE_PERMISSIONS = "excessive-permissions"
    ROOT_USER = "root-user"
    PRIVILEGE_ESCALATION = "privilege-escalation"
    NO_SECCOMP = "no-seccomp"


# Ruff's S codes are Bandit's numbers. A rule that is absent keeps its own name whatever its CWE:
# `import subprocess` (B404) shares CWE-78 with `shell=True`, and is no injection.
_BANDIT_NUMBERS = {
    Weakness.SQL_INJECTION: (608, 610, 611),
    Weakness.SHELL_INJECTION: (602, 604, 605),
    Weakness.UNSAFE_YAML: (506,),
    Weakness.EVAL: (102, 307),
    Weakness.TLS_UNVERIFIED: (323, 501),
    Weakness.NO_TIMEOUT: (113,),
    Weakness.DEBUG_MODE: (201,),
    Weakness.AUTOESCAPE_OFF: (701,),
    Weakness.INSECURE_TEMP_FILE: (306,),
    Weakness.WEAK_RANDOM: (311,),
    Weakness.UNSAFE_DESERIALIZATION: (301, 302, 614),
    Weakness.HARDCODED_SECRET: (105, 106, 107),
    Weakness.WEAK_HASH: (303, 324),
    Weakness.XSS: (308, 702, 703, 704),
    Weakness.XXE: tuple(range(313, 321)),
    Weakness.PATH_TRAVERSAL: (202,),
}
_BY_NUMBER = {
    number: weakness for weakness, numbers in _BANDIT_NUMBERS.items() for number in numbers
}

# Problems without a `Weakness` go by Bandit's rule: CodeQL's queries and Semgrep's words for it.
_LIKE_BANDIT = {
    "bandit:B103": (("overly-permissive-file",), "insecure-file-permissions"),
    "bandit:B104": (("bind-socket-all-network-interfaces",), "all-interfaces|with-bad-host"),
    "bandit:B108": ((), "hardcoded-tmp-path"),
    "bandit:B304": (("weak-cryptographic-algorithm",), "insecure-cipher-algorithms?"),
    "bandit:B305": ((), "insecure-cipher-mode"),
    "bandit:B310": ((), "dynamic-urllib-use"),
    "bandit:B502": (("insecure-protocol",), "weak-ssl-version"),
    "bandit:B504": (("insecure-default-protocol",), "ssl-wrap-socket"),
    "bandit:B505": (("weak-crypto-key",), "insufficient-(rsa|dsa|ec)-key-size"),
    "bandit:B507": (("paramiko-missing-host-key-validation",), "implicit-trust-host-key"),
    "bandit:B601": ((), "paramiko-exec-command"),
}

# CodeQL's query ids, without the language in front.
_CODEQL_QUERIES = {
    Weakness.SQL_INJECTION: ("sql-injection", "concatenated-sql-query"),
    Weakness.SHELL_INJECTION: (
        "command-line-injection",
        "command-injection",
        "shell-command-constructed-from-input",
        "shell-command-injection-from-environment",
    ),
    Weakness.EVAL: ("code-injection",),
    Weakness.TLS_UNVERIFIED: (
        "request-without-cert-validation",
        "disabling-certificate-validation",
        "disabled-certificate-check",
        "insecure-trustmanager",
    ),
    Weakness.DEBUG_MODE: ("flask-debug",),
    Weakness.AUTOESCAPE_OFF: ("jinja2/autoescape-false",),
    Weakness.INSECURE_TEMP_FILE: ("insecure-temporary-file",),
    Weakness.WEAK_RANDOM: ("insecure-randomness",),
    Weakness.UNSAFE_DESERIALIZATION: ("unsafe-deserialization",),
    Weakness.HARDCODED_SECRET: ("hardcoded-credentials",),
    Weakness.WEAK_HASH: ("weak-sensitive-data-hashing",),
    Weakness.XSS: ("reflective-xss", "reflected-xss", "stored-xss", "xss"),
    Weakness.XXE: ("xxe", "xml-bomb"),
    Weakness.PATH_TRAVERSAL: ("path-injection", "tarslip", "zipslip"),
    Weakness.SSRF: ("full-ssrf", "partial-ssrf", "request-forgery", "ssrf"),
    Weakness.OPEN_REDIRECT: ("url-redirection", "unvalidated-url-redirection"),
}
_BY_QUERY = {query: weakness for weakness, queries in _CODEQL_QUERIES.items() for query in queries}
_BY_PYTHON_QUERY = {
    f"py/{query}": name for name, (queries, _) in _LIKE_BANDIT.items() for query in queries
}

# Rules by their exact ids, in any case: a tool, a weakness, and the rules that report it. Semgrep's
# go by the last part of their name, CodeQL's by the whole, and Sonar's by their number (S2077).
_RULES: tuple[tuple[str, Weakness, str], ...] = (
    # Python
    ("codeql", Weakness.CSRF, "py/csrf-protection-disabled"),
    ("codeql", Weakness.COOKIE_NOT_SECURE, "py/insecure-cookie"),
    ("codeql", Weakness.COOKIE_NOT_HTTPONLY, "py/client-exposed-cookie"),
    ("semgrep", Weakness.COOKIE_NOT_SECURE, "secure-set-cookie django-secure-set-cookie"),
    ("semgrep", Weakness.CSRF, "django-no-csrf-token"),
    ("semgrep", Weakness.PATH_TRAVERSAL, "tarfile-extractall-traversal"),
    # JavaScript and TypeScript
    ("codeql", Weakness.COOKIE_NOT_HTTPONLY, "js/client-exposed-cookie"),
    ("codeql", Weakness.COOKIE_NOT_SECURE, "js/clear-text-cookie"),
    ("semgrep", Weakness.COOKIE_NOT_HTTPONLY, "express-cookie-session-no-httponly"),
    ("semgrep", Weakness.COOKIE_NOT_SECURE, "express-cookie-session-no-secure"),
    ("semgrep", Weakness.SHELL_INJECTION, "detect-child-process"),
    ("semgrep", Weakness.SQL_INJECTION, "express-sequelize-injection"),
    ("semgrep", Weakness.TLS_UNVERIFIED, "sequelize-tls-disabled-cert-validation"),
    ("semgrep", Weakness.XSS, "html-in-template-string"),
    ("sonar", Weakness.SHELL_INJECTION, "S4721"),
    # Java
    ("codeql", Weakness.COOKIE_NOT_SECURE, "java/insecure-cookie"),
    ("codeql", Weakness.COOKIE_NOT_HTTPONLY, "java/sensitive-cookie-not-httponly"),
    (
        "codeql",
        Weakness.INSECURE_TEMP_FILE,
        "java/local-temp-file-or-directory-information-disclosure",
    ),
    ("semgrep", Weakness.COOKIE_NOT_SECURE, "cookie-issecure-false cookie-setSecure"),
    ("semgrep", Weakness.UNSAFE_YAML, "use-snakeyaml-constructor"),
    ("sonar", Weakness.SQL_INJECTION, "S2077 S3649"),
    ("sonar", Weakness.XXE, "S2755"),
    ("sonar", Weakness.WEAK_RANDOM, "S2245"),
    ("sonar", Weakness.INSECURE_TEMP_FILE, "S5443 S5445"),
    ("sonar", Weakness.COOKIE_NOT_SECURE, "S2092"),
    ("sonar", Weakness.COOKIE_NOT_HTTPONLY, "S3330"),
    # Go
    ("gosec", Weakness.NO_SERVER_TIMEOUT, "G112 G114"),
    ("gosec", Weakness.SQL_INJECTION, "G201 G202 G701"),
    ("gosec", Weakness.SHELL_INJECTION, "G204 G702"),
    ("gosec", Weakness.TLS_UNVERIFIED, "G402"),
    ("gosec", Weakness.XSS, "G203"),
    ("gosec", Weakness.WEAK_RANDOM, "G404"),
    ("gosec", Weakness.WEAK_HASH, "G401 G406 G501 G505 G506 G507"),  # the call, and its import
    ("gosec", Weakness.OPEN_REDIRECT, "G710"),
    ("gosec", Weakness.COOKIE_NOT_SECURE, "G124"),
    ("semgrep", Weakness.SQL_INJECTION, "string-formatted-query"),
    ("semgrep", Weakness.SHELL_INJECTION, "dangerous-exec-command"),
    ("semgrep", Weakness.WEAK_TLS_VERSION, "missing-ssl-minversion ssl-v3-is-insecure"),
    ("semgrep", Weakness.WEAK_TLS_VERSION, "disallow-old-tls-versions"),
    ("codeql", Weakness.WEAK_TLS_VERSION, "go/insecure-tls"),
    # Ruby
    ("brakeman", Weakness.SQL_INJECTION, "BRAKE0000 BRAKE0001"),
    ("brakeman", Weakness.XSS, "BRAKE0002 BRAKE0003 BRAKE0004 BRAKE0005 BRAKE0053 BRAKE0084"),
    ("brakeman", Weakness.CSRF, "BRAKE0006 BRAKE0007"),
    ("brakeman", Weakness.HARDCODED_SECRET, "BRAKE0009 BRAKE0029 BRAKE0101"),
    ("brakeman", Weakness.EVAL, "BRAKE0013"),
    ("brakeman", Weakness.SHELL_INJECTION, "BRAKE0014"),
    ("brakeman", Weakness.PATH_TRAVERSAL, "BRAKE0015 BRAKE0016"),
    ("brakeman", Weakness.OPEN_REDIRECT, "BRAKE0018"),
    ("brakeman", Weakness.UNSAFE_DESERIALIZATION, "BRAKE0025"),
    ("brakeman", Weakness.COOKIE_NOT_HTTPONLY, "BRAKE0026"),
    ("brakeman", Weakness.COOKIE_NOT_SECURE, "BRAKE0027"),
    ("brakeman", Weakness.TLS_UNVERIFIED, "BRAKE0071"),
    ("brakeman", Weakness.WEAK_HASH, "BRAKE0090"),
    # Any language. SonarQube's API gives no CWEs.
    ("sonar", Weakness.SHELL_INJECTION, "S2076"),
    ("sonar", Weakness.EVAL, "S1523 S5334"),
    ("sonar", Weakness.XSS, "S5131 S5696 S6299"),
    ("sonar", Weakness.AUTOESCAPE_OFF, "S5247"),
    ("sonar", Weakness.PATH_TRAVERSAL, "S2083 S6096"),
    ("sonar", Weakness.SSRF, "S5144"),
    ("sonar", Weakness.OPEN_REDIRECT, "S5146 S6105"),
    ("sonar", Weakness.UNSAFE_DESERIALIZATION, "S5135"),
    ("sonar", Weakness.TLS_UNVERIFIED, "S4830 S5527"),
    ("sonar", Weakness.WEAK_TLS_VERSION, "S4423"),
    ("sonar", Weakness.WEAK_HASH, "S4790"),
    ("sonar", Weakness.DEBUG_MODE, "S4507"),
    ("sonar", Weakness.CSRF, "S4502"),
    ("sonar", Weakness.HARDCODED_SECRET, "S2068 S6418 S6437"),
    ("sonar", Weakness.PRIVILEGE_ESCALATION, "S6430"),
    # GitHub Actions
    ("zizmor", Weakness.WORKFLOW_INJECTION, "template-injection"),
    ("semgrep", Weakness.WORKFLOW_INJECTION, "run-shell-injection github-script-injection"),
    ("codeql", Weakness.WORKFLOW_INJECTION, "actions/code-injection/critical"),
    ("codeql", Weakness.WORKFLOW_INJECTION, "actions/code-injection/medium"),
    ("checkov", Weakness.WORKFLOW_INJECTION, "CKV_GHA_2"),
    ("sonar", Weakness.WORKFLOW_INJECTION, "S7630"),
    ("zizmor", Weakness.UNPINNED_ACTION, "unpinned-uses"),
    ("semgrep", Weakness.UNPINNED_ACTION, "third-party-action-not-pinned-to-commit-sha"),
    ("semgrep", Weakness.UNPINNED_ACTION, "github-actions-mutable-action-tag"),
    ("codeql", Weakness.UNPINNED_ACTION, "actions/unpinned-tag"),
    ("sonar", Weakness.UNPINNED_ACTION, "S7637"),
    ("zizmor", Weakness.PERSISTED_CREDENTIALS, "artipacked"),
    ("zizmor", Weakness.EXCESSIVE_PERMISSIONS, "excessive-permissions"),
    ("codeql", Weakness.EXCESSIVE_PERMISSIONS, "actions/missing-workflow-permissions"),
    ("checkov", Weakness.EXCESSIVE_PERMISSIONS, "CKV2_GHA_1"),
    # Containers
    ("trivy", Weakness.ROOT_USER, "DS002 DS-0002 AVD-DS-0002"),
    ("semgrep", Weakness.ROOT_USER, "missing-user missing-user-entrypoint last-user-is-root"),
    ("checkov", Weakness.ROOT_USER, "CKV_DOCKER_3 CKV_DOCKER_8"),
    ("hadolint", Weakness.ROOT_USER, "DL3002"),
    ("sonar", Weakness.ROOT_USER, "S6471"),
    ("trivy", Weakness.PRIVILEGE_ESCALATION, "KSV001 KSV-0001 AVD-KSV-0001"),
    ("semgrep", Weakness.PRIVILEGE_ESCALATION, "no-new-privileges allow-privilege-escalation"),
    ("semgrep", Weakness.PRIVILEGE_ESCALATION, "allow-privilege-escalation-no-securitycontext"),
    ("semgrep", Weakness.PRIVILEGE_ESCALATION, "allow-privilege-escalation-true"),
    ("checkov", Weakness.PRIVILEGE_ESCALATION, "CKV_K8S_20"),
    ("trivy", Weakness.NO_SECCOMP, "KSV104 KSV-0104 AVD-KSV-0104 KSV030 KSV-0030 AVD-KSV-0030"),
    ("checkov", Weakness.NO_SECCOMP, "CKV_K8S_31"),
)
_BY_RULE = {(tool, id): weakness for tool, weakness, ids in _RULES for id in ids.lower().split()}
_FAMILIES = {"codeql": "codeql", "semgrep": "semgrep", "opengrep": "semgrep", "sonar": "sonar"}

# ESLint's rules name no CWE.
_ESLINT_RULES = {
    Weakness.EVAL: "no-eval no-implied-eval no-new-func security/detect-eval-with-expression",
    Weakness.SHELL_INJECTION: "security/detect-child-process",
    Weakness.WEAK_RANDOM: "security/detect-pseudoRandomBytes",
    Weakness.AUTOESCAPE_OFF: "security/detect-disable-mustache-escape",
    Weakness.PATH_TRAVERSAL: "security/detect-non-literal-fs-filename",
    Weakness.XSS: "react/no-danger vue/no-v-html no-unsanitized/method no-unsanitized/property",
}
_BY_ESLINT = {rule: weakness for weakness, rules in _ESLINT_RULES.items() for rule in rules.split()}

# Whole words in the last part of a Semgrep rule's name. The first that fits wins.
_SEMGREP_WORDS = {
    Weakness.SQL_INJECTION: "sqli|(?<!no-)sql-(injection|query|string)|raw-(sql|query)|tainted-sql",
    Weakness.SHELL_INJECTION: "shell-true|(command|shell|os-system)-injection|system-call",
    Weakness.UNSAFE_YAML: "(py)?yaml-load|unsafe-(yaml|ruamel)",
    Weakness.EVAL: "eval|exec-(detected|used|injection)|user-exec",
    Weakness.TLS_UNVERIFIED: "cert-validation|unverified-ssl|tls-verification|ssl-verify",
    Weakness.NO_TIMEOUT: "(use|no|without|missing)-timeout",
    Weakness.DEBUG_MODE: "debug-(enabled|true)",
    Weakness.AUTOESCAPE_OFF: "autoescape",
    Weakness.INSECURE_TEMP_FILE: "mktemp|tempfile-insecure",
    Weakness.WEAK_RANDOM: "(weak|insecure|math|pseudo)-random(ness)?",
    Weakness.UNSAFE_DESERIALIZATION: "c?pickle|marshal|dill|shelve|deserialization",
    Weakness.HARDCODED_SECRET: "hard-?coded-([a-z]+-)?(password|secret|token|credentials?)",
    Weakness.WEAK_HASH: "md5|sha1|(insecure|weak)-hash",
    Weakness.XSS: "xss|mark-safe",
    Weakness.XXE: "xxe|defused-xml",
    Weakness.PATH_TRAVERSAL: "path-traversal",
    Weakness.SSRF: "ssrf",
    Weakness.OPEN_REDIRECT: "open-redirect",
}

_CWE_NUMBERS = {
    Weakness.SQL_INJECTION: (89, 564),
    Weakness.SHELL_INJECTION: (77, 78),
    Weakness.EVAL: (95,),
    Weakness.TLS_UNVERIFIED: (295,),
    Weakness.DEBUG_MODE: (489,),
    Weakness.INSECURE_TEMP_FILE: (377,),
    Weakness.WEAK_RANDOM: (330, 338),
    Weakness.UNSAFE_DESERIALIZATION: (502,),
    Weakness.HARDCODED_SECRET: (259, 321, 798),
    Weakness.WEAK_HASH: (328, 916),
    Weakness.XSS: (79, 80),
    Weakness.XXE: (611,),
    Weakness.PATH_TRAVERSAL: (22, 23),
    Weakness.SSRF: (918,),
    Weakness.OPEN_REDIRECT: (601,),
    Weakness.COOKIE_NOT_SECURE: (614,),
    Weakness.COOKIE_NOT_HTTPONLY: (1004,),
    Weakness.CSRF: (352,),
}
_BY_CWE = {f"CWE-{n}": weakness for weakness, numbers in _CWE_NUMBERS.items() for n in numbers}

_YAML_LOAD = re.compile(r"\byaml\.(?:unsafe_|full_)?load(?:_all)?\(")


def classify(tool: str, rule: str, cwes: Iterable[str] = ()) -> str:
    """The `Weakness` that a rule reports, or else a name that is stable for the rule."""
    tool = tool.lower()
    if number := _bandit_number(tool, rule):
        return str(_BY_NUMBER.get(number, f"bandit:B{number}"))
    by_cwe = (_BY_CWE[cwe] for cwe in map(str.upper, cwes) if cwe in _BY_CWE)
    return str(_by_id(tool, rule) or _by_name(tool, rule) or next(by_cwe, f"{tool}:{rule}"))


@lru_cache(maxsize=4096)
def is_about_a_secret(tool: str, rule: str, cwes: tuple[str, ...]) -> bool:
    is_named = ".secrets." in rule or rule.startswith("CKV_SECRET_")  # Semgrep's, Checkov's
    return is_named or classify(tool, rule, cwes) == Weakness.HARDCODED_SECRET


def cwes_of(weakness: Weakness) -> tuple[str, ...]:
    return tuple(f"CWE-{number}" for number in _CWE_NUMBERS.get(weakness, ()))


def narrow(weakness: str, code: str) -> str:
    """CodeQL has one query for all deserialization, where other scanners tell YAML apart."""
    is_yaml = weakness == Weakness.UNSAFE_DESERIALIZATION and _YAML_LOAD.search(code)
    return Weakness.UNSAFE_YAML.value if is_yaml else weakness


def _bandit_number(tool: str, rule: str) -> int | None:
    if tool in ("bandit", "ruff", "flake8"):
        match = re.fullmatch(r"[BS]([1-7]\d\d)" if tool == "bandit" else r"S([1-7]\d\d)", rule)
    else:
        match = re.search(r"\bbandit\.B([1-7]\d\d)\b", rule)  # Semgrep's ports of Bandit's rules
    return int(match[1]) if match else None


def _by_id(tool: str, rule: str) -> Weakness | None:
    family = next((name for start, name in _FAMILIES.items() if tool.startswith(start)), tool)
    name = re.split("[.:]", rule)[-1] if family in ("semgrep", "sonar") else rule
    return _BY_RULE.get((family, name.lower().removeprefix("zizmor/")))


def _by_name(tool: str, rule: str) -> str | None:
    if tool == "eslint":
        return _BY_ESLINT.get(rule)
    if tool.startswith("codeql"):
        return _BY_PYTHON_QUERY.get(rule) or _BY_QUERY.get(rule.partition("/")[2])
    if tool.startswith(("semgrep", "opengrep")):
        name = rule.rpartition(".")[2].lower().replace("_", "-")
        like_bandit = _LIKE_BANDIT.items() if "python." in rule else ()
        for weakness, words in (*((n, w) for n, (_, w) in like_bandit), *_SEMGREP_WORDS.items()):
            if re.search(rf"\b(?:{words})\b", name):
                return weakness
    return None
