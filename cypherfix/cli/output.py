"""What `triage` and `list` offer a pipeline: other formats, a file, and failing on a severity."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct
from typer import Exit, Option

from cypherfix.cli.command import FAILED
from cypherfix.cli.screen import Screen, plain
from cypherfix.service.context import Context
from cypherfix.service.exports.formats import Format, write_json
from cypherfix.service.rows import Json
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.prose import counted
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.findings import Finding, Severity

_PANEL = "Output"

_BY_SUFFIX = {form.suffix: form for form in Format}
_FORMATS = " or ".join(", ".join(Format).rsplit(", ", 1))


class Output(Struct, frozen=True):
    form: Format | None  # None for the table
    path: Path | None
    fail_on: Severity | None

    @property
    def is_table(self) -> bool:
        return self.form is None

    def prepare(self, screen: Screen) -> None:
        """Before the work, so that a wrong option costs nothing."""
        if self.path or self.is_table:
            return
        if screen.as_json and self.form is not Format.JSON:
            raise InputError(f"--json and --format {self.form} both print; add --output FILE")
        screen.as_json = self.form is Format.JSON
        screen.reserve_stdout()

    def deliver(
        self,
        context: Context,
        screen: Screen,
        remediations: Sequence[Tracked],
        document: Callable[[], Json],
        unread: Sequence[str] = (),
        unstored: Sequence[Finding] = (),
        with_resolved: bool = False,
    ) -> None:
        """Ends the command. `unread` has "FILE: reason" for each input that was not read whole."""

        def text(form: Format) -> str:
            from cypherfix.service.exports.backlog import write_backlog

            if form is Format.JSON:
                return write_json(document())
            return write_backlog(context, remediations, form, unstored, with_resolved=with_resolved)

        if screen.as_json:
            screen.answer(document())
        if self.form and self.path:
            _save(self.path, self.form.as_file(text(self.form)))
            screen.tell(f"Wrote {self.path}")
        elif self.form and not screen.as_json:
            screen.write(text(self.form).encode())
        if self.fail_on and (lines := list(self._failures(self.fail_on, remediations, unread))):
            screen.progress.print(plain("\n".join(lines), "red"), soft_wrap=True)
            raise Exit(FAILED)

    def _failures(
        self, level: Severity, remediations: Sequence[Tracked], unread: Sequence[str]
    ) -> Iterator[str]:
        if failing := _at_least(level, remediations):
            yield f"Failing: {counted(len(failing), 'open remediation')} of {level} or above."
        if unread:
            yield "Failing: findings may be missing, as these were not read in full."
            yield from (f"  {line}" for line in unread)
            yield "To pass without one of them, name it with --allow-unread PATTERN."


AllowUnread = Annotated[
    list[str] | None,
    Option(
        metavar="PATTERN",
        help="Let --fail-on pass although such a file was not read. Repeatable.",
        rich_help_panel=_PANEL,
    ),
]


def output_options(
    named: Annotated[
        Literal["table", Format.JSON, Format.CSV, Format.MARKDOWN, Format.SARIF] | None,
        Option(
            "--format",
            case_sensitive=False,
            metavar="FORMAT",
            help=f"table (the default), {_FORMATS}.",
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
            help="Exit with 1 if one of this severity or above is open, or an input was not read.",
            rich_help_panel=_PANEL,
        ),
    ] = None,
) -> Output:
    form = None if named == "table" else named
    if path is None:
        return Output(form, None, fail_on)
    if not (form := form if named else _BY_SUFFIX.get(path.suffix.lower())):
        raise InputError(f"{path}: name its format with --format {_FORMATS}")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: not a file in a folder that exists")
    return Output(form, path, fail_on)


def not_allowed(unread: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The "FILE: reason" lines whose file no pattern fits. One may leave out leading folders."""
    whole = [start + pattern for pattern in patterns for start in ("", "*/")]
    return [
        line for line in unread if not any(fnmatchcase(line.partition(": ")[0], p) for p in whole)
    ]


def _save(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise CypherFixError(f"{path}: cannot be written ({error.strerror})") from None


def _at_least(level: Severity, remediations: Sequence[Tracked]) -> list[Tracked]:
    return [
        tracked
        for tracked in remediations
        if tracked.remediation.severity.rank >= level.rank and not tracked.status.is_closed
    ]
