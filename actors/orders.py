"""All that a campaign's actors are given. Credentials travel here, and are never stored."""

from msgspec import Struct

from codefix.campaign.campaign import Plan
from cypherfix_core.home import Home
from cypherfix_core.llm.routes import ModelConfig
from cypherfix_core.records.forges import Forge, SigningKey


class Orders(Struct, frozen=True, kw_only=True):
    plan: Plan
    home: Home
    project_id: str
    forge: Forge
    secrets: tuple[str, ...]  # known values, to be masked
    model: ModelConfig | None
    signing_key: SigningKey | None = None  # passed on to the publisher alone

    def __repr__(self) -> str:
        return f"Orders({self.plan.id})"
