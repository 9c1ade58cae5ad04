"""The weaknesses that CypherFix knows by name, whichever scanner reports them."""

from enum import StrEnum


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
