"""The parts of Trivy's JSON that CypherFix reads. Trivy omits or nulls whatever is empty."""

from typing import Any

from msgspec import Struct, field


class _Record(Struct, frozen=True, rename="pascal", gc=False):
    pass


class Scores(_Record, frozen=True):
    v40_score: Any = None
    v3_score: Any = None
    v2_score: Any = None


class Vulnerability(_Record, frozen=True):
    pkg_name: str
    id: str | None = field(default=None, name="VulnerabilityID")
    vendor_ids: tuple[str, ...] | None = field(default=None, name="VendorIDs")
    pkg_path: str | None = None
    installed_version: str | None = None
    fixed_version: str | None = None
    status: str | None = None
    title: str | None = None
    description: str | None = None
    severity: str | None = None
    severity_source: str | None = None
    cwe_ids: tuple[str, ...] | None = field(default=None, name="CweIDs")
    cvss: dict[str, Scores] | None = field(default=None, name="CVSS")


class Line(_Record, frozen=True):
    number: int = 0
    content: str = ""
    truncated: bool = False


class Code(_Record, frozen=True):
    lines: list[Line] | None = None


class Cause(_Record, frozen=True):
    resource: str | None = None
    start_line: int = 0
    end_line: int = 0
    code: Code | None = None


class Misconfiguration(_Record, frozen=True):
    id: str = field(default="", name="ID")
    avd_id: str = field(default="", name="AVDID")
    title: str | None = None
    description: str | None = None
    message: str | None = None
    resolution: str | None = None
    severity: str | None = None
    status: str | None = None
    cause_metadata: Cause | None = None


class Secret(_Record, frozen=True):
    rule_id: str = field(name="RuleID")
    title: str | None = None
    severity: str | None = None
    start_line: int = 0
    end_line: int = 0
    code: Code | None = None


class Installed(_Record, frozen=True):
    name: str = ""
    version: str = ""
    release: str = ""
    epoch: int = 0

    @property
    def whole_version(self) -> str:
        """As a vulnerability gives it."""
        version = "-".join(filter(None, (self.version, self.release)))
        return f"{self.epoch}:{version}" if self.epoch else version


class Result(_Record, frozen=True):
    target: str = ""
    kind: str | None = field(default=None, name="Class")
    type: str | None = None
    packages: list[Installed] | None = None  # with --list-all-pkgs
    vulnerabilities: list[Vulnerability] | None = None
    misconfigurations: list[Misconfiguration] | None = None
    secrets: list[Secret] | None = None
    licenses: list[_Record] | None = None
    experimental_modified_findings: list[_Record] | None = None  # ignored, or by a VEX statement


class Metadata(_Record, frozen=True):
    repo_tags: tuple[str, ...] | None = None
    repo_url: str | None = field(default=None, name="RepoURL")
    branch: str | None = None


class Artifact(_Record, frozen=True):
    created_at: str | None = None
    artifact_name: str = ""
    artifact_type: str = ""
    metadata: Metadata | None = None
    results: list[Result] | None = None


class Resource(_Record, frozen=True):
    namespace: str = ""
    kind: str = ""
    name: str = ""
    results: list[Result] | None = None
    error: str | None = None


class Cluster(_Record, frozen=True):
    """Its resources are under one or two of these names, by Trivy's version and `--report`."""

    cluster_name: str = ""
    resources: list[Resource] | None = None
    findings: list[Resource] | None = None
    vulnerabilities: list[Resource] | None = None
    misconfigurations: list[Resource] | None = None
