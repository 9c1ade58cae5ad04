"""Read the fix that a SARIF result suggests for its own file."""

from msgspec import ValidationError, convert

from cypherfix_core.reports.formats.sarif.places import Places
from cypherfix_core.reports.formats.sarif.schema import Fix as WrittenFix
from cypherfix_core.reports.formats.sarif.schema import Result, Run
from cypherfix_core.reports.interface import Columns, Fix, Place, Replacement

_COLUMNS = {"utf16CodeUnits": Columns.UTF16, "unicodeCodePoints": Columns.CHARACTERS}


def fix_in(result: Result, place: Place | None, run: Run, tool: str, places: Places) -> Fix | None:
    """Several fixes are alternatives, so this is the first that can be used."""
    if not (place and result.fixes):
        return None
    try:
        alternatives = convert(result.fixes, list[WrittenFix])
    except ValidationError:
        return None
    for written in alternatives:
        if found := _replacements(written, place, tool, places):
            return Fix(found, _COLUMNS.get(run.column_kind or "", Columns.UNKNOWN))
    return None


def _replacements(
    fix: WrittenFix, place: Place, tool: str, places: Places
) -> tuple[Replacement, ...]:
    """None unless all are of text, by line, and in the result's file."""
    # Semgrep gives the columns of the match, but the text of the whole lines.
    has_columns = not tool.startswith(("semgrep", "opengrep"))
    found = []
    for change in fix.artifact_changes or ():
        if places.path_of(places.named(change.artifact_location)) != place.path:
            return ()
        for one in change.replacements or ():
            region, inserted = one.deleted_region, one.inserted_content
            if not region.start_line or (inserted and inserted.text is None):
                return ()
            start, end = (region.start_column, region.end_column) if has_columns else (1, None)
            found.append(
                Replacement(
                    line=region.start_line,
                    column=start or 1,
                    end_line=region.end_line or region.start_line,
                    end_column=end,
                    text=(inserted and inserted.text) or "",
                    deleted=region.snippet.text if region.snippet and has_columns else None,
                )
            )
    return tuple(found)
