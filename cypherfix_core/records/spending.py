"""What model calls used, and what they may use."""

from typing import Self

from msgspec import Struct
from msgspec.structs import astuple, replace


class Usage(Struct, frozen=True, omit_defaults=True):
    input_tokens: int = 0  # including those read from the provider's cache
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float = 0.0  # nothing for a model whose price is unknown
    free_tokens: int = 0  # those of a model that is declared free

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Budget(Struct, frozen=True):
    usd: float
    tokens: int | None = None
    is_stated: bool = False  # a user gave the dollars, so they must be enforced or refused

    def changed(self, usd: float | None, tokens: int | None = None) -> Self:
        """With the limits that a user gave in place of its own."""
        budget = self if usd is None else replace(self, usd=usd, is_stated=True)
        return replace(budget, tokens=tokens or self.tokens)


SESSION_BUDGET = Budget(3.0)
CAMPAIGN_BUDGET = Budget(25.0)
