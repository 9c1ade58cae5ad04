"""What `triage` and `list` offer a pipeline: other formats, a file, and failing on a severity."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from typer import Exit, Option

from cypherfix.cli import views
from cypherfix.cli.command import FAILED
from cypherfix.cli.screen import Screen, plain
from cypherfix.service.context import Context
from cypherfix.service.rows import Json
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.findings import Severity

_PANEL = "Output"


class Form(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    SARIF = "sarif"


_BY_SUFFIX = {".json": Form.JSON, ".csv": Form.CSV, ".md": Form.MARKDOWN, ".sarif": Form.SARIF}


class Output(Struct, frozen=True):
    form: Form
    path: Path | None
    fail_on: Severity | None

    def prepare(self, screen: Screen) -> None:
        """Before the work, so that a wrong option costs nothing."""
        if self.path or self.form is Form.TABLE:
            return
        if screen.as_json and self.form is not Form.JSON:
            raise InputError(f"--json and --format {self.form} both print; add --output FILE")
        screen.as_json = self.form is Form.JSON
        screen.keep_for_document()

    def deliver(
        self,
        context: Context,
        screen: Screen,
        remediations: Sequence[Tracked],
        document: Callable[[], Json],
    ) -> None:
        """Ends the command."""
        if screen.as_json:
            screen.answer(document())
        if self.path:
            self._save(self.path, self._text(context, remediations, document))
            screen.tell(f"Wrote {self.path}")
        elif self.form not in (Form.TABLE, Form.JSON):
            screen.write(self._text(context, remediations, document).encode())
        if self.fail_on and (failing := _at_least(self.fail_on, remediations)):
            found = views.count(len(failing), "open remediation")
            screen.progress.print(plain(f"Failing: {found} of {self.fail_on} or above.", "red"))
            raise Exit(FAILED)

    def _text(
        self, context: Context, remediations: Sequence[Tracked], document: Callable[[], Json]
    ) -> str:
        from cypherfix.service.exports.backlog import Format, write_backlog, write_json

        if self.form is Form.JSON:
            return write_json(document())
        return write_backlog(context, remediations, Format(self.form))

    def _save(self, path: Path, text: str) -> None:
        try:
            # Excel takes a CSV file for UTF-8 only by its byte order mark.
            path.write_bytes(text.encode("utf-8-sig" if self.form is Form.CSV else "utf-8"))
        except OSError as error:
            raise CypherFixError(f"{path}: cannot be written ({error.strerror})") from None


def output_options(
    form: Annotated[
        Form | None,
        Option(
            "--format",
            case_sensitive=False,
            metavar="FORMAT",
            help="table (the default), json, csv, markdown or sarif.",
            rich_help_panel=_PANEL,
        ),
    ] = None,
    path: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save it there.", rich_help_panel=_PANEL),
    ] = None,
    fail_on: Annotated[
        Severity | None,
        Option(
            case_sensitive=False,
            metavar="LEVEL",
            help="Exit with 1 if one of this severity or above is open.",
            rich_help_panel=_PANEL,
        ),
    ] = None,
) -> Output:
    if path is None:
        return Output(form or Form.TABLE, None, fail_on)
    if (form := form or _BY_SUFFIX.get(path.suffix.lower(), Form.TABLE)) is Form.TABLE:
        raise InputError(f"{path}: name its format with --format json, csv, markdown or sarif")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: not a file in a folder that exists")
    return Output(form, path, fail_on)


def _at_least(level: Severity, remediations: Sequence[Tracked]) -> list[Tracked]:
    return [
        tracked
        for tracked in remediations
        if tracked.remediation.severity.rank >= level.rank and not tracked.status.is_closed
    ]
