"""Turns a campaign's events into each remediation's stage, and counts for the metrics."""

from collections import Counter, defaultdict
from enum import StrEnum

from cypherfix_core.events import (
    CampaignStarted,
    Event,
    FixEnded,
    GateRan,
    MergeTried,
    Phase,
    PhaseEntered,
    Spent,
)

KINDS: tuple[type[Event], ...] = CampaignStarted, PhaseEntered, FixEnded, GateRan, MergeTried, Spent

Counts = dict[tuple[str, ...], float]  # by a counter's name, followed by the values of its tags


class Stage(StrEnum):
    WAITING = "waiting"
    WORKING = "working"
    PUBLISHING = "publishing"


class Tally:
    def __init__(self) -> None:
        self._total = 0
        self._stages: dict[str, Stage] = {}
        self._counts: Counts = defaultdict(float)

    def add(self, event: Event) -> None:
        counts = self._counts
        match event:
            case CampaignStarted(keys):
                self._total, self._stages = len(keys), dict.fromkeys(keys, Stage.WAITING)
            case PhaseEntered(key, phase) if key in self._stages:
                is_checked = phase in (Phase.CHECKED, Phase.CREATING_PR)
                self._stages[key] = Stage.PUBLISHING if is_checked else Stage.WORKING
            case FixEnded(fix):
                self._stages.pop(fix.remediation_id, None)
                counts["sessions", fix.outcome, str(fix.verified).lower()] += 1
            case GateRan(_, verdict):
                for check in verdict.checks:
                    counts["checks", check.name, check.result] += 1
            case MergeTried(check=check):
                counts["checks", "merged", check.result] += 1
            case Spent(_, usage):
                counts["tokens", "input"] += usage.input_tokens - usage.cached_tokens
                counts["tokens", "cached"] += usage.cached_tokens
                counts["tokens", "output"] += usage.output_tokens
                counts["cost_usd",] += usage.cost_usd

    def take_counts(self) -> Counts:
        """What was added since they were last taken."""
        counts, self._counts = self._counts, defaultdict(float)
        return {key: count for key, count in counts.items() if count > 0}

    def depths(self) -> Counter[Stage]:
        return Counter(self._stages.values())

    def progress(self) -> str:
        depths = self.depths()
        stages = "".join(f", {depths[stage]} {stage}" for stage in Stage if depths[stage])
        ended = self._total - depths.total()
        return f"{ended} of {self._total} done{stages}" if self._total else "starting"
