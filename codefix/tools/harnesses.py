"""The tool that tries a harness on the base, and the harnesses that a session has stored."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from codefix.gate.attack.interface import Reproduction
from codefix.gate.attack.oracles import oracles_for
from codefix.gate.attack.reproduction import reproduce
from codefix.gate.interface import Workspace
from codefix.tools.working_copy import WorkingCopy
from cypherfix_core.llm.tools import ToolError
from cypherfix_core.masking import MASK, mask
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Harness
from cypherfix_core.records.findings import Finding
from sandbox.interface import SandboxError

MOST_HARNESSES = 10
MOST_ORDINARY = 8
MAX_CHARS = 30_000  # of the source and the ordinary inputs together

_FILE_NAME = re.compile(r"\w[\w-]{0,60}\.\w{1,4}", re.ASCII)
_MUST_STAY = (
    "\nA fix must leave that output as it is. If it holds an error where a result should be, or the"
    " code's log of a query or a command, mend the harness now, before any edit."
)


class TryHarness(Struct, frozen=True):
    """Runs a harness on the unfixed code, with your ordinary inputs and the gate's payloads, and
    says which payloads worked. If some did, it is stored for the gate, outside the repository.
    Send the same name to mend a harness, and a new name to add one for another place.
    """

    name: Annotated[str, Meta(description="A file name, whose suffix gives the language.")]
    source: str
    ordinary: Annotated[tuple[str, ...], Meta(description="Inputs that legitimate users send.")]


class Harnesses:
    """They are held in memory, where no edit or command can reach them.

    A harness may be replaced freely until there is a fix that it could have caught. From then on
    it gives way only to one that shows as much on the base, and is remembered in `replaced`.
    """

    def __init__(
        self, findings: Sequence[Finding], workspace: Workspace, earlier: Sequence[Harness] = ()
    ) -> None:
        self.findings = tuple(findings)  # those that a new harness is to reproduce
        self.replaced: list[Harness] = []
        self._workspace = workspace
        self._stored = {harness.name: harness for harness in earlier}
        self._have_met_a_fix = set(earlier)

    @property
    def stored(self) -> tuple[Harness, ...]:
        return tuple(self._stored.values())

    @property
    def can_attack(self) -> bool:
        return self._workspace.has_sandbox and any(map(oracles_for, self.findings))

    def for_a_fix(self) -> tuple[Harness, ...]:
        """The stored ones, which can no longer be replaced freely."""
        self._have_met_a_fix.update(self.stored)
        return self.stored

    def reproduce_a_finding(self) -> bool:
        return any(self._reproduce(harness).worked for harness in self.stored)

    def offer(self, asked: TryHarness, working_copy: WorkingCopy) -> str:
        """What to tell the model. A harness that shows nothing is no error of the call."""
        harness = Harness(asked.name, asked.source, tuple(dict.fromkeys(asked.ordinary)))
        self._refuse_if_unfit(harness, working_copy)
        if working_copy.edits:
            self.for_a_fix()
        shown = self._reproduce(harness)
        if shown.problem:
            report = f"Not stored: {shown.problem}\n\n{shown.output}"
        elif loss := self._loss(harness, shown):
            report = (
                f"Not stored: {loss}. The stored {harness.name} stays, because a harness never"
                " gives way to a weaker one. Mend the fix."
            )
        else:
            old = self._stored.get(harness.name, harness)
            if old != harness and old in self._have_met_a_fix:
                self.replaced.append(old)
            self._stored[harness.name] = harness
            report = self._describe(shown)
        return mask(report, working_copy.key_lines).strip()

    def _refuse_if_unfit(self, harness: Harness, working_copy: WorkingCopy) -> None:
        if not _FILE_NAME.fullmatch(harness.name):
            raise ToolError("name must be a plain file name, such as search.py or Search.java.")
        if not 0 < len(harness.ordinary) <= MOST_ORDINARY:
            raise ToolError(f"Give from 1 to {MOST_ORDINARY} ordinary inputs.")
        if len({*self._stored, harness.name}) > MOST_HARNESSES:
            raise ToolError(f"{MOST_HARNESSES} are stored already. Let one reach several places.")
        text = "\n".join([harness.name, harness.source, *harness.ordinary])
        if len(text) > MAX_CHARS:
            raise ToolError(f"A harness and its inputs may have {MAX_CHARS} characters in all.")
        masked = mask(text, [*working_copy.secrets, *working_copy.key_lines])
        if line := next((line for line in masked.splitlines() if MASK in line), None):
            raise ToolError(
                f"A harness is shown to people, so it may hold nothing like a secret: {line}\n"
                "Have it make up a random value when it runs, or read the project's own settings."
            )

    def _loss(self, harness: Harness, shown: Reproduction) -> str | None:
        """How it is weaker than the harness that it would replace."""
        old = self._stored.get(harness.name)
        if old is None or old not in self._have_met_a_fix:
            return None
        before = self._reproduce(old)
        if len(shown.worked) < len(before.worked):
            return (
                f"only {len(shown.worked)} payloads work through it, and {len(before.worked)} did"
            )
        if lost := set(before.reached).difference(shown.reached):
            return f"it no longer reaches {self._places(lost)}"
        if before.worked and len(harness.ordinary) < len(old.ordinary):
            return "it has fewer ordinary inputs"
        return None

    def _describe(self, shown: Reproduction) -> str:
        lines = [f"Stored. On the unfixed code, {shown.summary}:", *shown.worked]
        reached = {key for harness in self.stored for key in self._reproduce(harness).reached}
        if missed := set(shown.missed) - reached:
            lines.append(f"\nNo harness reaches {self._places(missed)} yet. Add one that does.")
        return "\n".join([*lines, "\nThe ordinary inputs gave:", shown.output, _MUST_STAY])

    def _places(self, ids: set[str]) -> str:
        found = (one for one in self.findings if one.id in ids)
        return listed(dict.fromkeys(str(one.location or one.title) for one in found))

    def _reproduce(self, harness: Harness) -> Reproduction:
        try:
            return reproduce(harness, self.findings, self._workspace)
        except SandboxError as error:
            raise ToolError(f"The harness did not run: {error}") from None
