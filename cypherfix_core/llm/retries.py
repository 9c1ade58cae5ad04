"""Retrying a model: which errors deserve it, how long to wait, and how to explain the rest."""

import asyncio
import random
import re
from time import monotonic

from msgspec import Struct
from pydantic_ai import exceptions as provider

from cypherfix_core.llm.interface import ModelError, WindowError
from cypherfix_core.llm.routes import ModelConfig
from cypherfix_core.masking import mask
from cypherfix_core.waiting import waiting

_LONGEST_CAUSE = 300
# Self-hosted servers each have their own words for it, and some send them with a 500.
_OVERFLOW = re.compile(r"(?i)(exceed|maximum).{0,30}context|context (size|length).{0,20}exceed")
_PERMANENT = (provider.ModelRequestRejectedError, provider.ModelQuotaExceededError)


class RetryPolicy(Struct, frozen=True, kw_only=True):
    """Times are in seconds."""

    attempts: int = 8
    rate_limited_attempts: int = 20
    check_attempts: int = 3
    first_pause: float = 0.5
    longest_pause: float = 30
    longest_retry_after: float = 300
    idle_seconds: float = 300
    whole_reply: float = 1800

    def pause(self, failures: int) -> float:
        return min(self.first_pause * (1 << min(failures, 16)) / 2, self.longest_pause)


class Backoff:
    """Shared by all sessions, since a provider that refuses one call would refuse the rest."""

    def __init__(self, policy: RetryPolicy) -> None:
        self._policy = policy
        self._failures = 0
        self._until = 0.0
        self._what = ""

    async def wait(self) -> None:
        with waiting(self._what):
            while (left := self._until - monotonic()) > 0:
                await asyncio.sleep(left * random.uniform(1, 1.25))  # not all at the same instant

    def succeeded(self) -> None:
        self._failures = 0

    async def failed(self, attempt: int, retry_after: float | None, *, is_rate_limit: bool) -> None:
        """Pauses every session. The caller waits longer if it has failed more often."""
        self._what = "the model's rate limit" if is_rate_limit else "a retry of the model"
        now = monotonic()
        if now >= self._until:  # calls that fail together are one failure of the provider
            self._failures += 1
        if retry_after is not None:
            self._until = max(self._until, now + retry_after)
        else:
            self._until = max(self._until, now + self._policy.pause(self._failures))
            with waiting(self._what):
                await asyncio.sleep(self._policy.pause(attempt))


class SetupError(ModelError):
    """What the user gave is at fault: the key, the model's name, the address or the account."""


def attempts_for(error: Exception, policy: RetryPolicy) -> int:
    if _is_overflow(error) or (retry_after(error) or 0) > policy.longest_retry_after:
        return 1
    if isinstance(error, provider.ModelRateLimitError):
        return policy.rate_limited_attempts
    return policy.attempts if _is_transient(error) else 1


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
    elif _is_transient(error):
        kind, what = ModelError, f"no answer at attempt {attempts}"
        wait = retry_after(error)
        remedy = f"try again in {wait:.0f} s" if wait else "try again later"
    else:
        what, remedy = "the request was rejected", "check that the model can call tools"
    return kind(f"{config.name}: {what} ({cause}); {remedy}")


def _is_transient(error: Exception) -> bool:
    if isinstance(error, _PERMANENT):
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
