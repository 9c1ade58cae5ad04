"""Which remediations are not worth a session, and who could fix them instead."""

from collections.abc import Collection

from cypherfix_core.records.remediations import Remediation, RemediationType

_FOR_A_PERSON = {
    RemediationType.SECRET_ROTATION: "a leaked secret must be rotated",
    RemediationType.INFRASTRUCTURE: "the change is to a host, not to code",
}


def referral(
    remediation: Remediation, repositories: Collection[str], *, has_model: bool
) -> str | None:
    """None when a session should try."""
    if cause := _FOR_A_PERSON.get(remediation.type):
        return f"needs a person: {cause}"
    if remediation.repository is None:
        return "needs a person: it is tied to no repository (triage it again with --repo)"
    if remediation.repository not in repositories:
        return f"needs a person: {remediation.repository} was removed from the project"
    if remediation.files:
        return None
    if remediation.type is RemediationType.DEPENDENCY_UPDATE:
        cause = "a host runs this software" if remediation.assets else "no manifest pins it"
        return f"needs a person: {cause}"
    return None if has_model else "needs a model: the findings name no file"
