"""Retrying a model: which errors deserve it, how long to wait, and how to explain the rest."""

import asyncio
import random
import re
from contextlib import suppress
from time import monotonic

from msgspec import DecodeError, Struct, json
from pydantic_ai import exceptions as provider

from cypherfix_core.llm.interface import ModelError, WindowError
from cypherfix_core.llm.parameters import REPLY_LIMIT
from cypherfix_core.llm.routes import ModelConfig, Route
from cypherfix_core.masking import mask
from cypherfix_core.waiting import waiting

_LONGEST_CAUSE = 300
# Self-hosted servers each have their own words for it, and some send them with a 500.
_OVERFLOW = re.compile(r"(?i)(exceed|maximum).{0,30}context|context (size|length).{0,20}exceed")
_WINDOW = re.compile(r"(?:maximum context length is|available context size \() ?(\d{4,9}) tokens")
# A provider's words for a rejection, what they mean, and the remedy. The first match counts.
_REJECTIONS = (
    (
        r"--enable-auto-tool-choice|--jinja",
        "the server has tool calls turned off",
        "start it with the options that it names",
    ),
    (
        r"(?i)(not|n.t|no endpoints found that) support (tool|function)"
        r"|(tools?|tool use|(tool|function) calling) (is|are) not (supported|enabled)",
        "the model cannot call tools",
        "choose one that can",
    ),
    (
        r"inference profile",
        "the model is served only through an inference profile",
        "name that, as in bedrock/us.ID",
    ),
    (
        r"(?i)content (management|filter)|usage polic|moderation",
        "the provider's content filter blocked the prompt",
        "ask it to allow security work, or choose another model",
    ),
    (REPLY_LIMIT, "the reply limit was refused", "lower CYPHERFIX_MODEL_REPLY_TOKENS"),
)
_REDIRECTS = range(300, 400)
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


def refusal(error: Exception) -> str | None:
    """The provider's words, if it rejected the request for something other than its length."""
    is_rejected = isinstance(error, provider.ModelRequestRejectedError) and not _is_overflow(error)
    return _cause(error) if is_rejected else None


def explain(error: Exception, config: ModelConfig, attempts: int) -> ModelError:
    cause = " ".join(mask(_cause(error), config.credentials.secrets).split())[:_LONGEST_CAUSE]
    cause = "".join(filter(str.isprintable, cause))

    def line(what: str, remedy: str) -> str:
        return f"{config.name}: {what} ({cause})" + (f"; {remedy}" if remedy else "")

    if _is_overflow(error):
        window = _WINDOW.search(cause)
        message = line("the prompt does not fit", "see CYPHERFIX_MODEL_WINDOW")
        return WindowError(message, int(window[1]) if window else None)
    if fault := _setup_fault(error, config.route):
        return SetupError(line(*fault))
    if _is_transient(error):
        wait = retry_after(error)
        remedy = f"try again in {wait:.0f} s" if wait else "try again later"
        if isinstance(error, provider.UnexpectedModelBehavior) and config.has_own_address:
            remedy += f", or check that {config.route.address_variable} is a model's API"
        return ModelError(line(f"no answer at attempt {attempts}", remedy))
    is_rejected = isinstance(error, provider.ModelAPIError)
    return SetupError(line("the request was rejected" if is_rejected else "the call failed", ""))


def _setup_fault(error: Exception, route: Route) -> tuple[str, str] | None:
    """What is wrong, and its remedy."""
    if isinstance(error, provider.ModelQuotaExceededError):
        return "the account is out of credit", "add some, or choose another model"
    for words, what, remedy in _REJECTIONS:
        if re.search(words, refusal(error) or ""):
            return what, remedy
    status = _status(error)
    if isinstance(error, provider.ModelAuthenticationError):
        also = ", and that the account may use this model" if status == 403 else ""
        return "access was denied", f"check {route.key_variable}{also}"
    if isinstance(error, provider.ModelNotFoundError) and "model" in _cause(error).lower():
        return "no such model", f"check its name and {route.address_variable}"
    if isinstance(error, provider.ModelConnectionError) and error.phase == "connect":
        return "cannot connect", f"check the network and {route.address_variable}"
    if status in _REDIRECTS:
        return "the address redirects", f"give the final one as {route.address_variable}"
    if status in (404, 405):
        return "no model is served at the address", f"check the path in {route.address_variable}"
    return None


def _is_transient(error: Exception) -> bool:
    if isinstance(error, _PERMANENT) or _status(error) in _REDIRECTS:
        return False
    if isinstance(error, provider.ModelHTTPError) and not error.in_stream:
        return error.status_code in (408, 409, 424, 429) or error.status_code >= 500
    return isinstance(error, provider.AgentRunError | TimeoutError)


def _is_overflow(error: Exception) -> bool:
    if isinstance(error, provider.ModelContextWindowExceededError):
        return True
    return isinstance(error, provider.ModelAPIError) and bool(_OVERFLOW.search(_cause(error)))


def _status(error: Exception) -> int:
    """Of a redirect, only the SDK's own error has it."""
    return getattr(error, "status_code", 0) or getattr(error.__cause__, "status_code", 0)


def _cause(error: Exception) -> str:
    if isinstance(error, provider.ModelHTTPError):
        return f"{error.status_code}: {_words(error.body)}".removesuffix(": ")
    root: BaseException = error
    if isinstance(error, provider.ModelConnectionError):  # which says only "Connection error."
        while (deeper := root.__cause__ or root.__context__) and str(deeper):
            root = deeper
    return str(root) or type(root).__name__


def _words(body: object) -> str:
    match body:
        case {"metadata": {"raw": raw}}:  # OpenRouter passes on its provider's answer
            with suppress(DecodeError, TypeError, RecursionError):
                raw = json.decode(raw)
            return _words(raw)
        case {"error": inner} | {"Error": inner} if isinstance(inner, dict):
            return _words(inner)
        case {"message": words} | {"Message": words} | {"error": words} | {"detail": words}:
            return str(words)
    return str(body or "")
