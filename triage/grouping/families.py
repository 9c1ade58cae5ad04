"""Problems that one change mends together, such as the settings of a cookie or of a container."""

import re
from enum import StrEnum
from functools import lru_cache

from cypherfix_core.weaknesses import Weakness


class Family(StrEnum):
    COOKIE = "cookie-settings"
    CONTAINER = "container-hardening"
    RESOURCES = "container-resources"
    ROLE = "role-wildcards"
    SUDO = "sudo-in-image"


FAMILIES = frozenset(Family)


def _trivy(prefix: str, *numbers: int) -> str:
    return rf"trivy:(avd-)?{prefix}-?0*({'|'.join(map(str, numbers))})"


def _checkov(*numbers: int) -> str:
    return rf"checkov:ckv_k8s_({'|'.join(map(str, numbers))})"


def _semgrep(names: str) -> str:
    return rf"(semgrep|opengrep)[^:]*:(.*\.)?({names})"


# Only safeguards that are missing. What a container asks for (`privileged`, the host's network or
# files) is a decision of its own, and must not hide among them.
_MEMBERS = {
    Family.COOKIE: (
        Weakness.COOKIE_NOT_SECURE,
        Weakness.COOKIE_NOT_HTTPONLY,
        _semgrep("express-cookie-session-[a-z-]+|session-cookie-samesitenone"),
        "codeql[^:]*:[a-z]+/samesite-none-cookie",
    ),
    Family.CONTAINER: (
        Weakness.PRIVILEGE_ESCALATION,
        Weakness.NO_SECCOMP,
        _trivy("ksv", 3, 4, 12, 14, 20, 21, 30, 104, 106, 118),
        _checkov(22, 23, 28, 29, 30, 31, 37, 40),
        _semgrep("run-as-non-root[a-z-]*|writable-filesystem-(container|service)"),
    ),
    Family.RESOURCES: (_trivy("ksv", 11, 15, 16, 18), _checkov(10, 11, 12, 13)),
    Family.ROLE: (_trivy("ksv", 44, 45, 46, 112), _checkov(49)),
    Family.SUDO: (_trivy("ds", 10), _semgrep("no-sudo-in-dockerfile"), "hadolint:dl3004"),
}


@lru_cache(4096)
def family_of(problem: str) -> str:
    """A problem that has no family is its own."""
    for family, members in _MEMBERS.items():
        if re.fullmatch("|".join(members), problem, re.IGNORECASE):
            return family.value
    return problem
