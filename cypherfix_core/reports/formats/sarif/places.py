"""Follow a SARIF location to a path, its lines and the repository that it was in."""

import re
from functools import cache
from urllib.parse import unquote

from cypherfix_core.errors import InputError
from cypherfix_core.reports.formats.sarif.schema import ArtifactLocation, Location, Region, Run
from cypherfix_core.reports.interface import Place
from cypherfix_core.reports.vocabulary.leaks import origin_of

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z][\w+.-]*:")
_MAX_BASES = 16
_WITHHELD = "requires login"  # what Semgrep puts for a snippet when it has no account


class Places:
    def __init__(self, run: Run) -> None:
        self._artifacts = run.artifacts or ()
        self._bases = run.original_uri_base_ids or {}
        sources = run.version_control_provenance or ()
        self._origins = {
            source.mapped_to.uri_base_id: origin_of(source.repository_uri)
            for source in sources
            if source.mapped_to
        }
        self._only_origin = origin_of(sources[0].repository_uri) if len(sources) == 1 else ""
        self.origins = tuple(dict.fromkeys(self._origins.values())) or (self._only_origin,)
        self._follow = cache(self._resolve)

    def find(self, locations: tuple[Location, ...] | None) -> tuple[Place | None, str]:
        """The first location that names a file, and the URL of its repository if the run has it."""
        for location in locations or ():
            if not (physical := location.physical_location):
                continue
            artifact = self.named(physical.artifact_location)
            if not artifact.uri:
                continue
            path, root, origin = self._follow(artifact)
            region = physical.region or Region()
            line = max(region.start_line or 0, 0)
            snippet, fragment = _code(region, physical.context_region)
            end_line = max(line, region.end_line or 0) if line else 0
            place = Place(
                path=path,
                root=root,
                line=line,
                end_line=end_line,
                snippet=snippet,
                fragment=fragment,
            )
            return place, origin
        return None, self._only_origin

    def named(self, artifact: ArtifactLocation) -> ArtifactLocation:
        """A location may give only its index among the run's artifacts."""
        is_listed = artifact.uri is None and 0 <= artifact.index < len(self._artifacts)
        return self._artifacts[artifact.index].location if is_listed else artifact

    def path_of(self, artifact: ArtifactLocation) -> str:
        return self._follow(artifact)[0]

    def _resolve(self, artifact: ArtifactLocation) -> tuple[str, str, str]:
        path, root, origin, base_id = artifact.uri or "", "", "", artifact.uri_base_id
        for _ in range(_MAX_BASES):
            if not base_id or _ABSOLUTE.match(path):
                return _decoded(path), _decoded(root), origin or self._only_origin
            origin = origin or self._origins.get(base_id, "")
            base = self._bases.get(base_id) or ArtifactLocation()
            if base.uri:
                path = f"{base.uri.removesuffix('/')}/{path}"
                root = base.uri if _ABSOLUTE.match(base.uri) else ""
            base_id = base.uri_base_id
        raise InputError("its `originalUriBaseIds` go round in a circle; write the report again")


def _decoded(uri: str) -> str:
    return uri if uri.startswith("file:") else unquote(uri)  # `paths` decodes file URIs


def _code(region: Region, context: Region | None) -> tuple[dict[int, str], str]:
    """The whole lines that the report shows, and the matched text if that may be less."""
    text = _text(region)
    lines = _numbered(context) if context and not _is_partial(context) else {}
    if _is_partial(region):
        return lines, text
    return lines or _numbered(region), ""


def _is_partial(region: Region) -> bool:
    """A snippet should be just its region, but Bandit and Semgrep give the lines around it."""
    text, start = _text(region), region.start_column or 1
    if "\n" in text:
        return start > 1 and not (text.endswith("\n") or text[0].isspace())
    if region.end_column is None:
        return start > 1
    return len(text) <= region.end_column - start


def _numbered(region: Region) -> dict[int, str]:
    text = _text(region).removesuffix("\n")
    if not text or not region.start_line:
        return {}
    return dict(enumerate(text.split("\n"), region.start_line))


def _text(region: Region) -> str:
    text = region.snippet.text if region.snippet else None
    return text if text and text != _WITHHELD else ""
