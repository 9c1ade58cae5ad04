"""What a campaign reports as it goes. Every front end reads these from the store's log."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from cypherfix_core.records.campaigns import Fix


class Phase(StrEnum):
    CLONING_REPO = "cloning_repo"
    IMPLEMENTING_FIX = "implementing_fix"
    VERIFYING_FIX = "verifying_fix"
    CHECKED = "checked"  # holds no actor, and waits for its repository's other sessions
    CREATING_PR = "creating_pr"


class CampaignStarted(Struct, frozen=True, tag="campaign_started"):
    remediation_ids: tuple[str, ...]


class PhaseEntered(Struct, frozen=True, tag="phase_entered"):
    remediation_id: str
    phase: Phase
    description: str


class FixEnded(Struct, frozen=True, tag="fix_ended"):
    fix: Fix


class CampaignEnded(Struct, frozen=True, tag="campaign_ended"):
    stopped: bool


Event = CampaignStarted | PhaseEntered | FixEnded | CampaignEnded


class Logged(Struct, frozen=True):
    number: int
    at: datetime
    event: Event
