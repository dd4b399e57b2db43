"""The ways in which a model call fails, and how a provider's error is read as one of them."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from squad_core.locales import phrase
from squad_core.model.errors import SquadError
from squad_core.model.providers import Profile


class ModelError(SquadError):
    """A model call that failed. Unless it is `Unavailable`, trying again will not help until something is changed."""


class NoAccess(ModelError):
    """The address, the key or the account is wrong, whatever was asked."""


class NoCredit(NoAccess):
    """The account has no money or quota left. A person has to act, but a fallback model may answer."""


class Rejected(ModelError):
    """The server does not accept something in the request."""


class ToolsRefused(Rejected):
    """The server offers this model no tools."""


class ContextOverflow(ModelError):
    """The conversation is too long for the model."""


class CutOff(ModelError):
    """The reply stopped at the length limit."""


class EmptyReply(ModelError):
    """The reply has neither text nor a tool call."""


class CallAsText(ModelError):
    """The model tried to call a tool, and what arrived was markup or nothing."""


class BadReply(ModelError):
    """A structured reply that does not validate."""


class Unavailable(ModelError):
    """A failure of the network or the server, which may pass."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class Unreachable(Unavailable):
    """No provider answered. It is an outage only at an address that has answered before."""


class Outage(ModelError):
    """A provider stayed unavailable for as long as the caller would wait."""

    pauses = True


CHECK_URL = phrase("AGENT_SQUAD_LLM_BASE_URL or the provider's base_url (it ends in /v1)")
CHECK_KEY = phrase("AGENT_SQUAD_LLM_API_KEY or the provider's api_key")
# Servers share no codes for these, and several say them in words only.
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|prompt is too long|maximum number of tokens|range of input length"
    r"|exceeded model token limit|maximum prompt length|input length.{0,40} exceeds|prompt exceeds max length"
    r"|exceeds? context limit|input is too long|reduce the length of the messages|exceed max message tokens"
    r"|(prompt token count of \d+|input tokens) exceeds? the (configured )?limit",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(r"request too large", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"credit balance is too low|insufficient balance|API usage limits|credits are depleted", re.IGNORECASE
)
_NO_CREDIT_CODES = frozenset(
    {
        "credit_balance_exhausted",
        "project_spend_limit_exceeded",
        "organization_spend_limit_exceeded",
        "organization_usage_limit_exceeded",
        "exceeded_current_quota_error",
        "billing_error",
        "Arrearage",
        "1113",
    }
)
_NO_TOOLS = re.compile(
    r"not support (tools|tool use|function call)|enable-auto-tool-choice|requires --jinja|support tool use",
    re.IGNORECASE,
)
_STATUS_OF = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "data_inspection_failed": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
"""For an error that comes inside a stream, and so has no status."""
_WAIT = re.compile(
    r"(?:retryDelay\W+|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|s|m|h)[a-z]* ?)+)", re.IGNORECASE
)
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}


def failure(
    url: str,
    profile: Profile,
    status: int | None,
    body: str,
    headers: Mapping[str, str],
    quote: Callable[[str], str],
) -> ModelError:
    """Classifies a provider's error. With no `status`, it came inside a successful response. `quote` hides the key."""
    message, codes = _read(body)
    reason = quote(message).rstrip(".") or phrase("no reason")
    said = (
        phrase("{url} answered {status}: {reason}.", url=url, status=status, reason=reason)
        if status
        else phrase("{url} sent an error: {reason}.", url=url, reason=reason)
    )
    if status is None:
        known = (int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF.get(code) for code in codes)
        status = next(filter(None, known), 500)
    spent = not _NO_CREDIT_CODES.isdisjoint(codes) or (
        "insufficient_quota" in codes and not profile.quota_is_a_rate
    )
    if status == 402 or spent or _NO_CREDIT.search(message):
        return NoCredit(phrase("{said} Check the account's balance and spending limits.", said=said))
    if status in (401, 403) or "API key not valid" in message:
        return NoAccess(phrase("{said} Check {check_key}.", said=said, check_key=CHECK_KEY))
    if _NO_TOOLS.search(message) and status != 429:
        return ToolsRefused(
            phrase("{said} Choose a model that calls tools, or turn them on in the server.", said=said)
        )
    if status == 404 or status < 400:
        return NoAccess(
            phrase(
                "{said} Check the model's name (AGENT_SQUAD_LLM_MODEL), and {check_url}.",
                said=said,
                check_url=CHECK_URL,
            )
        )
    if status == 413 or "1261" in codes or (_TOO_LARGE if status == 429 else _OVERFLOW).search(body):
        return ContextOverflow(
            phrase("{said} Shorten the task, or choose a model with a larger context.", said=said)
        )
    if status in (408, 409, 429) or status >= 500:
        return Unavailable(said, _wait_in_headers(headers) or _wait_in_words(body))
    return Rejected(phrase("{said} Check the model's name and the provider's settings.", said=said))


def _read(body: str) -> tuple[str, list[str]]:
    """The error's message, and its code and type. Gemini wraps it in a list, and OpenRouter nests the cause."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        return body, []
    error = error[0] if isinstance(error, list) and error else error
    error = (error.get("error") or error) if isinstance(error, dict) else error
    if not isinstance(error, dict):
        return str(error), []
    message = str(error.get("message") or body)
    codes = [str(error[name]) for name in ("code", "type") if error.get(name)]
    match error:
        case {"metadata": {"raw": raw}} if raw:
            cause, _ = _read(raw if isinstance(raw, str) else json.dumps(raw))
            message = f"{message.rstrip('.')}: {cause}"
    return message, codes


def _wait_in_headers(headers: Mapping[str, str]) -> float | None:
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def _wait_in_words(body: str) -> float | None:
    """Such as `"retryDelay": "34s"`, "try again in 1m20.5s" or "retry after 7 seconds"."""
    found = _WAIT.search(body)
    amounts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|mil|s|m|h)", found[1].lower()) if found else []
    return sum(float(amount) * _SECONDS[unit] for amount, unit in amounts) or None
