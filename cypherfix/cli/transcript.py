"""How a session with a model, and an edit that awaits approval, look in a terminal."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from cypherfix.cli import views
from cypherfix.cli.screen import plain
from cypherfix_core import events
from cypherfix_core.records.blocks import Block

SHORT_LINES, SHORT_CHARS = 4, 160


def transcript(log: Sequence[events.Event], *, whole: bool) -> Iterator[RenderableType]:
    for event in log:
        if part := _part(event):
            heading, body = part
            if isinstance(body, str):
                is_brief = not whole and not isinstance(event, events.Thought)
                body = plain(_short(body) if is_brief else body, "dim" if is_brief else "")
            yield heading
            if body:
                yield Padding(body, (0, 0, 0, 2), expand=False)


def block_diff(block: Block) -> Text:
    old, new = (
        [
            line
            for part in (block.context_before, code, block.context_after)
            for line in _lines(part)
        ]
        for code in (block.old_code, block.new_code)
    )
    lines = [*unified_diff(old, new, lineterm="")][2:]
    return Text("\n").join(views.diff_line("@@" if one[:2] == "@@" else one) for one in lines)


def _part(event: events.Event) -> tuple[Text, str | Text] | None:
    match event:
        case events.ModelTold(text=text):
            return Text("\nTo the model", "bold"), text
        case events.Thought(text=text):
            return Text("\nThe model", "bold"), text
        case events.FixPlanned(plan=plan):
            return Text("Its plan", "bold"), "\n".join([plan.approach, *plan.risks])
        case events.ToolStarted(tool=tool, arguments=arguments):
            return plain(f"> {tool}", "cyan"), arguments
        case events.ToolEnded(tool=tool, succeeded=succeeded, output=output):
            return plain(f"< {tool}", "cyan" if succeeded else "red"), output
        case events.BlockProposed(block=block):
            return plain(f"{block.file_path}:{block.start_line}", "bold"), block_diff(block)
        case events.BlockDecided(accepted=accepted, reason=reason, by=by):
            decided = f"{'Accepted' if accepted else 'Rejected'}{f' by {by}' if by else ''}"
            return plain(decided, "green" if accepted else "red"), reason
        case events.GateRan(verdict=verdict):
            return Text("\nThe gate", "bold"), plain(verdict.reason)
    return None


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _short(text: str) -> str:
    lines = _lines(text)
    kept = [one if len(one) <= SHORT_CHARS else f"{one[:SHORT_CHARS]}..." for one in lines]
    more = [f"... {len(lines) - SHORT_LINES} more lines"] if len(lines) > SHORT_LINES else []
    return "\n".join(kept[:SHORT_LINES] + more)
