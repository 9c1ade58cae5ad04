"""Which provider a model's name leads to, and what is needed to reach it."""

import math
import re
from enum import StrEnum
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import InputError

if TYPE_CHECKING:  # a FixActor imports this module, and must not load pydantic
    from pydantic import SecretStr

    from cypherfix_core.settings import Settings


class Route(StrEnum):
    OPENAI_COMPAT = "openai_compat"
    OPENROUTER = "openrouter"
    BEDROCK = "bedrock"
    ANTHROPIC = "anthropic"
    OPENAI = "openai"

    @property
    def key_variable(self) -> str:
        if self is Route.BEDROCK:
            return "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK"
        return f"{self.name}_API_KEY"

    @property
    def address_variable(self) -> str:
        if self is Route.BEDROCK:
            return "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
        return f"{self.name}_BASE_URL"


_PREFIXED = (Route.OPENAI_COMPAT, Route.OPENROUTER, Route.BEDROCK)
_ADDRESSES = {
    Route.OPENROUTER: "https://openrouter.ai/api/v1",
    Route.ANTHROPIC: "https://api.anthropic.com",
    Route.OPENAI: "https://api.openai.com/v1",
}


class Credentials(Struct, frozen=True, kw_only=True):
    api_key: str | None = None  # on Bedrock, a bearer token
    base_url: str | None = None
    aws_access_key_id: str | None = None
    aws_secret_access_key: str | None = None
    aws_session_token: str | None = None
    aws_region: str | None = None

    @property
    def secrets(self) -> tuple[str, ...]:
        aws = (self.aws_access_key_id, self.aws_secret_access_key, self.aws_session_token)
        return tuple(value for value in (self.api_key, *aws) if value)

    def __repr__(self) -> str:
        return "Credentials(...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return []


class Price(Struct, frozen=True):
    """Dollars for a million tokens."""

    input: float
    output: float


class ModelConfig(Struct, frozen=True, kw_only=True):
    name: str  # as the user gave it
    route: Route
    model: str  # as the provider knows it
    credentials: Credentials
    context_window: int | None = None
    price: Price | None = None
    reply_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None

    @property
    def has_own_address(self) -> bool:
        """Whether the user has put another server in the provider's place."""
        return self.credentials.base_url != _ADDRESSES.get(self.route)


def configure(name: str, settings: "Settings") -> ModelConfig:
    route, _ = _split(name)
    return replace(
        configure_with(name, _credentials(route, settings)),
        context_window=_tokens("WINDOW", settings.cypherfix_model_window),
        reply_tokens=_tokens("REPLY_TOKENS", settings.cypherfix_model_reply_tokens),
        temperature=_number("TEMPERATURE", settings.cypherfix_model_temperature, most=2),
        top_p=_number("TOP_P", settings.cypherfix_model_top_p, most=1),
        price=_price(settings.cypherfix_model_price),
    )


def configure_with(name: str, credentials: Credentials) -> ModelConfig:
    route, model = _split(name)
    if missing := _missing(route, credentials):
        raise InputError(f"{name}: this model needs {missing}")
    if not all(re.fullmatch(r"[ -~]+", secret) for secret in credentials.secrets):
        raise InputError(f"{route.key_variable}: has a character that no key has; copy it again")
    if credentials.base_url and not _is_plain_address(credentials.base_url):
        raise InputError(f"{route.address_variable}: not a plain web address (https://HOST/PATH)")
    if not re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", region := credentials.aws_region or "us-east-1"):
        raise InputError("AWS_REGION: not the name of a region (such as us-east-1)")
    address = credentials.base_url or _ADDRESSES.get(route)
    credentials = replace(credentials, base_url=address, aws_region=region)
    return ModelConfig(name=name, route=route, model=model, credentials=credentials)


def _split(name: str) -> tuple[Route, str]:
    prefix, _, model = name.partition("/")
    if prefix in _PREFIXED:
        route = Route(prefix)
    else:
        route, model = Route.ANTHROPIC if name.startswith("claude-") else Route.OPENAI, name
    if not model.strip() or not model.isprintable():
        raise InputError(
            f"{name!r}: not a model's name (such as claude-opus-4-7 or openai_compat/NAME)"
        )
    if route is Route.OPENROUTER and "/" not in model:
        raise InputError(f"{name}: OpenRouter needs the maker too (openrouter/MAKER/MODEL)")
    return route, model


def _credentials(route: Route, settings: "Settings") -> Credentials:
    address = settings.usable(getattr(settings, route.address_variable.lower()) or "") or None
    if route is not Route.BEDROCK:
        key = getattr(settings, route.key_variable.lower())
        return Credentials(api_key=_revealed(key), base_url=address)
    return Credentials(
        api_key=_revealed(settings.aws_bearer_token_bedrock),
        base_url=address,
        aws_access_key_id=_revealed(settings.aws_access_key_id),
        aws_secret_access_key=_revealed(settings.aws_secret_access_key),
        aws_session_token=_revealed(settings.aws_session_token),
        aws_region=settings.aws_region or settings.aws_default_region,
    )


def _revealed(secret: "SecretStr | None") -> str | None:
    return secret.get_secret_value().strip() if secret else None


def _missing(route: Route, given: Credentials) -> str | None:
    if route is Route.OPENAI_COMPAT:  # a server of one's own may ask for no key
        return None if given.base_url else route.address_variable
    can_sign = route is Route.BEDROCK and given.aws_access_key_id and given.aws_secret_access_key
    return None if given.api_key or can_sign else route.key_variable


def _is_plain_address(text: str) -> bool:
    try:
        address = urlsplit(text)
        has_host = bool(address.hostname) and address.port != 0 and "@" not in address.netloc
    except ValueError:
        return False
    return has_host and address.scheme in ("http", "https") and not re.search(r"[^!-~]|[?#]", text)


def _tokens(name: str, text: str | None) -> int | None:
    if text and not re.fullmatch(r"[1-9][0-9]{3,8}", text):
        raise InputError(f"CYPHERFIX_MODEL_{name}: not a number of tokens from 1000 up")
    return int(text) if text else None


def _number(name: str, text: str | None, most: int) -> float | None:
    if text and not (re.fullmatch(r"[0-9]*\.?[0-9]+", text) and float(text) <= most):
        raise InputError(f"CYPHERFIX_MODEL_{name}: not a number from 0 to {most}")
    return float(text) if text else None


def _price(text: str | None) -> Price | None:
    if not text:
        return None
    try:
        rates = [float(rate) for rate in text.split(",")]
    except ValueError:
        rates = []
    if len(rates) != 2 or not all(0 <= rate < math.inf for rate in rates):
        raise InputError(
            "CYPHERFIX_MODEL_PRICE: not dollars for a million tokens in and out (such as 0.5,1.5)"
        )
    return Price(*rates)
