"""What model calls used, and what they may use."""

from typing import Self

from msgspec import Struct
from msgspec.structs import astuple


class Usage(Struct, frozen=True, omit_defaults=True):
    input_tokens: int = 0  # including those read from the provider's cache
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float = 0.0  # nothing for a model whose price is unknown

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Budget(Struct, frozen=True):
    usd: float
    tokens: int | None = None


SESSION_BUDGET = Budget(3.0)
CAMPAIGN_BUDGET = Budget(25.0)
