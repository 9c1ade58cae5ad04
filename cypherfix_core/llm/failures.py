"""Which of a provider's errors are worth another attempt, and how to put the others."""

import re

from pydantic_ai import exceptions as provider

from cypherfix_core.llm.backoff import Patience
from cypherfix_core.llm.interface import ModelError, WindowError
from cypherfix_core.llm.routes import ModelConfig
from cypherfix_core.masking import mask

_LONGEST_CAUSE = 300
# Self-hosted servers each have their own words for it, and some send them with a 500.
_OVERFLOW = re.compile(r"(?i)(exceed|maximum).{0,30}context|context (size|length).{0,20}exceed")
_LASTING = (provider.ModelRequestRejectedError, provider.ModelQuotaExceededError)


class SetupError(ModelError):
    """What the user gave is at fault: the key, the model's name, the address or the account."""


def attempts_for(error: Exception, patience: Patience) -> int:
    if _is_overflow(error) or (retry_after(error) or 0) > patience.longest_retry_after:
        return 1
    if isinstance(error, provider.ModelRateLimitError):
        return patience.rate_limited_attempts
    return patience.attempts if _is_passing(error) else 1


def retry_after(error: Exception) -> float | None:
    return error.retry_after if isinstance(error, provider.ModelAPIError) else None


def is_about_temperature(error: Exception) -> bool:
    return isinstance(error, provider.ModelRequestRejectedError) and "temperature" in _cause(error)


def explain(error: Exception, config: ModelConfig, attempts: int) -> ModelError:
    cause = " ".join(mask(_cause(error), config.credentials.secrets).split())[:_LONGEST_CAUSE]
    cause = "".join(filter(str.isprintable, cause))
    route = config.route
    kind: type[ModelError] = SetupError
    if _is_overflow(error):
        kind, what, remedy = WindowError, "the prompt does not fit", "see CYPHERFIX_MODEL_WINDOW"
    elif isinstance(error, provider.ModelAuthenticationError):
        what, remedy = "access was denied", f"check {route.key_variable}"
    elif isinstance(error, provider.ModelNotFoundError):
        what, remedy = "no such model", f"check its name and {route.address_variable}"
    elif isinstance(error, provider.ModelQuotaExceededError):
        what, remedy = "the account is out of credit", "add some, or choose another model"
    elif isinstance(error, provider.ModelConnectionError) and error.phase == "connect":
        what, remedy = "cannot connect", f"check the network and {route.address_variable}"
    elif _is_passing(error):
        kind, what = ModelError, f"no answer at attempt {attempts}"
        wait = retry_after(error)
        remedy = f"try again in {wait:.0f} s" if wait else "try again later"
    else:
        what, remedy = "the request was rejected", "check that the model can call tools"
    return kind(f"{config.name}: {what} ({cause}); {remedy}")


def _is_passing(error: Exception) -> bool:
    if isinstance(error, _LASTING):
        return False
    if isinstance(error, provider.ModelHTTPError) and not error.in_stream:
        return error.status_code in (408, 409, 424, 429) or error.status_code >= 500
    return isinstance(error, provider.AgentRunError | TimeoutError)


def _is_overflow(error: Exception) -> bool:
    if isinstance(error, provider.ModelContextWindowExceededError):
        return True
    return isinstance(error, provider.ModelAPIError) and bool(_OVERFLOW.search(_cause(error)))


def _cause(error: Exception) -> str:
    if not isinstance(error, provider.ModelHTTPError):
        return str(error) or type(error).__name__
    match error.body:
        case {"error": {"message": words}} | {"Error": {"Message": words}} | {"message": words}:
            return f"{error.status_code}: {words}"
    return f"{error.status_code}: {error.body}"
