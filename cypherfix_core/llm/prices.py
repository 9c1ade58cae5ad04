"""What tokens cost: by the user's word, else by the table that genai-prices ships with."""

from decimal import Decimal

from genai_prices import Usage as Counts
from genai_prices import calc_price
from genai_prices.types import ModelPrice

from cypherfix_core.llm.routes import ModelConfig, Price, Route
from cypherfix_core.records.spending import Usage


class Tariff:
    def __init__(self, config: ModelConfig) -> None:
        self._prices = _stated(config.price) if config.price else _listed(config)
        self.is_priced = self.highest_rates(1) != (0, 0)

    def usage(self, read: int, written: int, from_cache: int = 0, to_cache: int = 0) -> Usage:
        """`read` is the whole prompt, its cached parts included."""
        read = max(read, from_cache + to_cache)
        counts = Counts(
            input_tokens=read,
            output_tokens=written,
            cache_read_tokens=from_cache,
            cache_write_tokens=to_cache,
        )
        cost = self._prices.calc_price(counts)["total_price"]
        return Usage(read, written, from_cache, float(cost))

    def highest_rates(self, read: int) -> tuple[float, float]:
        """The most that a prompt this long can cost, and each token of the reply to it."""
        # Writing to the cache mostly costs more than plain input, and long prompts raise all rates.
        quotes = [
            self._prices.calc_price(
                Counts(input_tokens=read, output_tokens=1, cache_write_tokens=n)
            )
            for n in (0, read)
        ]
        prompt = max(quote["total_price"] - quote["output_price"] for quote in quotes)
        return float(prompt), float(quotes[0]["output_price"])


def _stated(price: Price) -> ModelPrice:
    return ModelPrice(input_mtok=Decimal(str(price.input)), output_mtok=Decimal(str(price.output)))


def _listed(config: ModelConfig) -> ModelPrice:
    if config.route is Route.OPENAI_COMPAT:  # its names say nothing of who charges what
        return ModelPrice()
    provider = "aws" if config.route is Route.BEDROCK else config.route.value
    try:
        return calc_price(Counts(), config.model, provider_id=provider).model_price
    except LookupError:
        return ModelPrice()
