"""Why a remediation gets no session, judged from its record alone."""

from collections.abc import Collection

from cypherfix_core.records.remediations import Category, Remediation, RemediationType

_BY_CATEGORY: dict[str, str] = {
    Category.MALWARE: "a malicious package must be removed, and what it could read rotated",
    Category.IMAGE: "the image must be rebuilt on a newer base image",
    Category.CLUSTER: "the change is to a cluster, not to code",
    Category.INFORMATIONAL: "these results only describe hosts, and there is nothing to fix",
}
_ON_A_HOST = "the change is to a host, not to code"
_BY_TYPE = {
    RemediationType.SECRET_ROTATION: "a leaked secret must be rotated",
    RemediationType.INFRASTRUCTURE: _ON_A_HOST,
}


def skip_reason(
    remediation: Remediation, repositories: Collection[str], *, has_model: bool
) -> str | None:
    """None when a session should try."""
    if cause := _beyond_code(remediation):
        return f"needs a person: {cause}"
    if remediation.repository is None:
        return "needs a person: it is tied to no repository; triage it again, naming one"
    if remediation.repository not in repositories:
        return f"needs a person: {remediation.repository} was removed from the project"
    if remediation.files:
        return None
    if remediation.type is RemediationType.DEPENDENCY_UPDATE:
        return "needs a person: no manifest pins it"
    return None if has_model else "needs a model: the findings name no file"


def _beyond_code(remediation: Remediation) -> str | None:
    if cause := _BY_CATEGORY.get(remediation.category) or _BY_TYPE.get(remediation.type):
        return cause
    places = [asset for asset in remediation.assets if asset.type != "repository"]
    if remediation.files or not places:
        return None
    if remediation.type is RemediationType.DEPENDENCY_UPDATE:
        is_in_image = any(place.type == "image" for place in places)
        return "it is installed in an image" if is_in_image else "a host runs this software"
    # An application may set its own headers and cookies, but no cipher, port or DNS record.
    is_on_the_web = any((place.url or "").startswith("http") for place in places)
    is_setting = remediation.type is RemediationType.CONFIG_CHANGE
    return _ON_A_HOST if is_setting and not is_on_the_web else None
