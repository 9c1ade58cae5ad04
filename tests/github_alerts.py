"""The GitHub stand-in's owners, their repositories, and those repositories' alerts."""

import base64
import re
from dataclasses import dataclass, field

NOT_FOUND = 404, {"message": "Not Found"}
STATES = {
    "dependabot": {"open", "dismissed", "auto_dismissed", "fixed"},
    "code-scanning": {"open", "closed", "dismissed", "fixed"},
}
OFF = {
    "dependabot": (403, {"message": "Dependabot alerts are disabled for this repository."}),
    "code-scanning": (
        403,
        {"message": "Code Security must be enabled for this repository to use code scanning."},
    ),
}


@dataclass
class Hosted:
    full_name: str
    default_branch: str = "main"
    private: bool = True
    size: int = 12
    archived: bool = False
    disabled: bool = False
    fork: bool = False
    has_commits: bool = True
    has_analysis: bool = True
    off: tuple = ()  # the kinds of alert
    alerts: dict = field(default_factory=lambda: {kind: [] for kind in STATES})

    @property
    def owner(self):
        return self.full_name.partition("/")[0].lower()

    @property
    def row(self):
        names = "full_name default_branch private size archived disabled fork"
        return {name: getattr(self, name) for name in names.split()}

    def depends_on(self, package="pyyaml", **more):
        its = self.alerts["dependabot"]
        its.append(dependabot_alert(len(its) + 1, self.full_name, package, **more))
        return its[-1]

    def is_flagged(self, rule="py/unsafe-deserialization", **more):
        its = self.alerts["code-scanning"]
        its.append(code_alert(len(its) + 1, self.full_name, rule, **more))
        return its[-1]

    def refusal(self, kind):
        if kind in self.off:
            return OFF[kind]
        if kind == "dependabot" and self.archived:
            message = "Dependabot alerts are not available for archived repositories."
            return 403, {"message": message}
        if kind == "code-scanning" and not self.has_analysis:
            return 404, {"message": "no analysis found"}
        return None


def dependabot_alert(number, slug="example/shop", package="pyyaml", state="open", **advisory):
    named = {"ecosystem": "pip", "name": package}
    return {
        "number": number,
        "state": state,
        "dependency": {"package": named, "manifest_path": "requirements.txt", "scope": None},
        "security_advisory": {
            "ghsa_id": "GHSA-8q59-q68h-6hv4",
            "cve_id": "CVE-2020-14343",
            "summary": f"Input is not validated in {package}",
            "description": "A crafted document runs code.",
            "severity": "critical",
            "cwes": [{"cwe_id": "CWE-20"}],
            "withdrawn_at": None,
        }
        | advisory,
        "security_vulnerability": {
            "package": named,
            "severity": "critical",
            "vulnerable_version_range": "< 5.4",
            "first_patched_version": {"identifier": "5.4"},
        },
        "html_url": f"https://forge.example/{slug}/security/dependabot/{number}",
    }


def code_alert(
    number,
    slug="example/shop",
    rule="py/unsafe-deserialization",
    state="open",
    tool="CodeQL",
    path="feed.py",
    message="This value comes from a request.",
    **described,
):
    return {
        "number": number,
        "state": state,
        "html_url": f"https://forge.example/{slug}/security/code-scanning/{number}",
        "rule": {
            "id": rule,
            "name": rule,
            "severity": "error",
            "security_severity_level": "critical",
            "description": "Untrusted data is deserialised",
            "tags": ["security", "external/cwe/cwe-502"],
        }
        | described,
        "tool": {"name": tool, "guid": None, "version": None},
        "most_recent_instance": {
            "ref": "refs/heads/main",
            "state": state,
            "message": {"text": message},
            "location": {"path": path, "start_line": 2, "end_line": 2},
        },
    }


class Owners:
    """The part of one request to the API that reads them."""

    def __init__(self, api):
        self.api, self.hub, self.query = api, api.hub, api.query
        self.hosted = {one.full_name.lower(): one for one in self.hub.hosted}

    def answer(self):
        """None for a request that is about something else."""
        kinds = "(dependabot|code-scanning)"
        routes = {
            "/users/([^/]+)": self.profile,
            "/(orgs|users)/([^/]+)/repos": self.repositories,
            "/user/repos": self.own_repositories,
            "/installation/repositories": self.installed,
            f"/orgs/([^/]+)/{kinds}/alerts": self.all_alerts,
            f"/repos/([^/]+/[^/]+)/{kinds}/alerts": self.alerts,
            "/repos/([^/]+/[^/]+)/branches": self.branches,
            "/repos/([^/]+/[^/]+)": self.repository,
        }
        for pattern, route in routes.items():
            if self.api.method == "GET" and (found := re.fullmatch(pattern, self.api.path.lower())):
                return route(*found.groups())
        return None

    def profile(self, owner):
        kind = self.hub.owners.get(owner)
        return (200, {"login": owner, "type": kind}) if kind else NOT_FOUND

    def repositories(self, under, owner):
        kind = self.hub.owners.get(owner)
        if not kind or (under, kind) == ("orgs", "User"):
            return NOT_FOUND
        its = [one for one in self.hub.hosted if one.owner == owner]
        return 200, self.api.page([one.row for one in its if under == "orgs" or not one.private])

    def own_repositories(self):
        if self.api.token in self.hub.grants:
            return 403, {"message": "Resource not accessible by integration"}
        return 200, self.api.page([one.row for one in self.hub.hosted])

    def installed(self):
        if self.api.token not in self.hub.grants:
            return 403, {"message": "You must authenticate with an installation access token"}
        rows = [one.row for one in self.hub.hosted]
        return 200, {"total_count": len(rows), "repositories": self.api.page(rows)}

    def repository(self, slug):
        return (200, self.hosted[slug].row) if slug in self.hosted else None

    def branches(self, slug):
        one = self.hosted.get(slug)
        return (200, [{"name": one.default_branch}] * one.has_commits) if one else NOT_FOUND

    def alerts(self, slug, kind):
        if not (one := self.hosted.get(slug)):
            return NOT_FOUND
        return one.refusal(kind) or self.page(kind, one.alerts[kind])

    def all_alerts(self, owner, kind):
        """Says nothing of the repositories that it leaves out."""
        if self.hub.owners.get(owner) != "Organization":
            return NOT_FOUND
        its = [one for one in self.hub.hosted if one.owner == owner and not one.refusal(kind)]
        return self.page(
            kind, [alert | {"repository": one.row} for one in its for alert in one.alerts[kind]]
        )

    def page(self, kind, alerts):
        states = set(self.query["state"].split(",")) if "state" in self.query else STATES[kind]
        if not states <= STATES[kind]:
            return 422, {"message": "Invalid request."}
        alerts = [alert for alert in reversed(alerts) if alert["state"] in states]
        if kind == "code-scanning":
            return 200, self.api.page(alerts)
        if "page" in self.query:
            return 400, {"message": "Pagination using the `page` parameter is not supported."}
        start = int(base64.b64decode(self.query.get("after", "MA==")))
        end = start + min(int(self.query.get("per_page", 30)), 100)
        if end < len(alerts):
            self.api.link(after=base64.b64encode(b"%04d" % end).decode())
        return 200, alerts[start:end]
