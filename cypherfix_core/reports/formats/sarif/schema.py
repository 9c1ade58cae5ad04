"""The parts of SARIF 2.1.0 that CypherFix reads. Tools written in Go put null for an empty list."""

from typing import Any

from msgspec import Struct


class _Object(Struct, frozen=True, rename="camel"):
    pass


class Message(_Object, frozen=True):
    text: str | None = None
    markdown: str | None = None
    id: str = ""
    arguments: tuple[str, ...] | None = None


class ArtifactLocation(_Object, frozen=True):
    uri: str | None = None
    uri_base_id: str | None = None
    index: int = -1


class Artifact(_Object, frozen=True):
    location: ArtifactLocation = ArtifactLocation()
    roles: tuple[str, ...] | None = None
    properties: dict[str, Any] | None = None


class Region(_Object, frozen=True):
    start_line: int | None = None
    end_line: int | None = None
    start_column: int | None = None
    end_column: int | None = None
    snippet: Message | None = None


class PhysicalLocation(_Object, frozen=True):
    artifact_location: ArtifactLocation = ArtifactLocation()
    region: Region | None = None
    context_region: Region | None = None


class LogicalLocation(_Object, frozen=True):
    name: str | None = None
    fully_qualified_name: str | None = None


class Location(_Object, frozen=True):
    physical_location: PhysicalLocation | None = None
    logical_locations: tuple[LogicalLocation, ...] | None = None
    message: Message | None = None
    properties: dict[str, Any] | None = None


class Reference(_Object, frozen=True):
    """To a rule or a taxon, or to the component that holds it."""

    id: str = ""
    index: int = -1
    name: str = ""
    tool_component: "Reference | None" = None


class Relationship(_Object, frozen=True):
    target: Reference = Reference()


class Configuration(_Object, frozen=True):
    enabled: bool | None = None
    level: str | None = None


class Rule(_Object, frozen=True):
    id: str = ""
    name: str | None = None
    short_description: Message | None = None
    full_description: Message | None = None
    help: Message | None = None
    message_strings: dict[str, Message] | None = None
    default_configuration: Configuration | None = None
    relationships: tuple[Relationship | None, ...] | None = None
    properties: dict[str, Any] | None = None


class Component(_Object, frozen=True):
    name: str = ""
    rules: tuple[Rule, ...] | None = None
    global_message_strings: dict[str, Message] | None = None


class Tool(_Object, frozen=True):
    driver: Component
    extensions: tuple[Component, ...] | None = None


class Suppression(_Object, frozen=True):
    status: str | None = None


class WebRequest(_Object, frozen=True):
    target: str | None = None
    method: str | None = None


class Replacement(_Object, frozen=True):
    deleted_region: Region = Region()
    inserted_content: Message | None = None


class ArtifactChange(_Object, frozen=True):
    artifact_location: ArtifactLocation = ArtifactLocation()
    replacements: tuple[Replacement, ...] | None = None


class Fix(_Object, frozen=True):
    artifact_changes: tuple[ArtifactChange, ...] | None = None


class Frame(_Object, frozen=True):
    module: str = ""


class Stack(_Object, frozen=True):
    frames: tuple[Frame, ...] | None = None


class Result(_Object, frozen=True):
    message: Message = Message()
    rule_id: str | None = None
    rule_index: int | None = None
    rule: Reference | None = None
    kind: str | None = None
    level: str | None = None
    baseline_state: str | None = None
    locations: tuple[Location, ...] | None = None
    stacks: tuple[Stack, ...] | None = None
    suppressions: tuple[Suppression, ...] | None = None
    taxa: tuple[Reference, ...] | None = None
    fixes: Any = None  # a list of `Fix`, but a malformed one must not cost the report
    web_request: WebRequest | None = None
    partial_fingerprints: dict[str, Any] | None = None
    properties: dict[str, Any] | None = None


class Notification(_Object, frozen=True):
    level: str | None = None
    message: Message = Message()
    locations: tuple[Location, ...] | None = None


class Override(_Object, frozen=True):
    descriptor: Reference = Reference()
    configuration: Configuration = Configuration()


class Invocation(_Object, frozen=True):
    execution_successful: bool | None = None
    command_line: str | None = None
    arguments: tuple[str, ...] | None = None
    start_time_utc: str | None = None
    end_time_utc: str | None = None
    rule_configuration_overrides: tuple[Override, ...] | None = None
    tool_execution_notifications: tuple[Notification, ...] | None = None
    tool_configuration_notifications: tuple[Notification, ...] | None = None


class VersionControl(_Object, frozen=True):
    repository_uri: str = ""
    branch: str | None = None
    mapped_to: ArtifactLocation | None = None


class Automation(_Object, frozen=True):
    id: str | None = None


class Run(_Object, frozen=True):
    tool: Tool
    results: list[Result] | None = None
    invocations: tuple[Invocation, ...] | None = None
    artifacts: tuple[Artifact, ...] | None = None
    original_uri_base_ids: dict[str, ArtifactLocation] | None = None
    version_control_provenance: tuple[VersionControl, ...] | None = None
    column_kind: str | None = None
    automation_details: Automation | None = None
    properties: dict[str, Any] | None = None


class Version(_Object, frozen=True):
    version: str = "2.1.0"


class Log(_Object, frozen=True):
    runs: list[Run] | None = None
