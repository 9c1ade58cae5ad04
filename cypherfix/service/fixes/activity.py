"""What a running campaign and its sessions are doing, worked out from its events."""

from collections import Counter

from cypherfix_core.events import CampaignStarted, Event, FixEnded, Phase, PhaseEntered, Waiting
from cypherfix_core.prose import counted

MOST_NAMED = 3


class Activity:
    """One thread may read it while another follows the events."""

    def __init__(self) -> None:
        self._steps: dict[str, str] = {}  # of the sessions at work, by remediation
        self._waits: dict[str, str] = {}  # likewise, and the campaign's own under ""
        self._has_started = False

    def follow(self, event: Event) -> None:
        match event:
            case CampaignStarted():  # also after a crash, which ended no session in the log
                self._steps, self._waits, self._has_started = {}, {}, True
            case PhaseEntered(key, Phase.CHECKED | Phase.CREATING_PR):
                self._forget(key)
            case PhaseEntered(key, _, step):
                self._steps[key] = step
            case Waiting(key, what):
                self._waits[key] = what
            case FixEnded(fix):
                self._forget(fix.remediation_id)

    def sessions(self) -> dict[str, str]:
        """What each one that is at work waits for, or else its step."""
        return {
            key: f"waiting for {what}" if (what := self._waits.get(key)) else step
            for key, step in self._steps.copy().items()
        }

    def campaign_wait(self) -> str:
        return self._waits.get("", "")

    def summary(self) -> str:
        """Words that follow "waiting for". There always are some."""
        steps, waits = self._steps.copy(), self._waits.copy()
        shared = Counter(waits[key] for key in steps if waits.get(key))
        parts = [f"{what} ({counted(n, 'session')})" for what, n in shared.most_common(MOST_NAMED)]
        if busy := [step for key, step in steps.items() if not waits.get(key)]:
            commonest = ", ".join(step for step, _ in Counter(busy).most_common(MOST_NAMED))
            parts.append(f"{counted(len(busy), 'session')} at work ({commonest})")
        idle = "the campaign's next step" if self._has_started else "the campaign to start"
        return "; ".join(filter(None, [waits.get(""), *parts])) or idle

    def _forget(self, key: str) -> None:
        self._steps.pop(key, None)
        self._waits.pop(key, None)
