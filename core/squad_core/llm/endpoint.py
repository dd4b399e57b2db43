"""Requests to one provider, and its failures as errors that name the remedy and never the key."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import mktime_tz, parsedate_tz

import httpx
from pydantic import ValidationError

from squad_core.llm import wire
from squad_core.llm.connections import client_for
from squad_core.llm.errors import Busy, ContextOverflow, ModelError, NoAccess, Rejected, Unavailable
from squad_core.model.settings import Provider

LONGEST_WAIT_S = 120
_CHECK_URL = "AGENT_SQUAD_LLM_BASE_URL or the provider's base_url (it ends in /v1)"
_CHECK_KEY = "AGENT_SQUAD_LLM_API_KEY or the provider's api_key"
# Servers share no code for an overflow, and several say it in words only.
_OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt is too long|maximum number of tokens", re.I)


class Endpoint:
    def __init__(self, provider: Provider) -> None:
        self._key = provider.api_key.get_secret_value().strip() if provider.api_key else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise NoAccess(f"The key has a character that no key has. Check {_CHECK_KEY}.")
        try:
            self._base = httpx.URL(provider.base_url.strip())
        except httpx.InvalidURL:
            self._base = httpx.URL()
        if self._base.scheme not in ("http", "https") or not self._base.host or (self._base.port or 0) >> 16:
            raise NoAccess(f"The model's address is not an http:// or https:// URL. Check {_CHECK_URL}.")
        self.url = self._quote(str(self._base.copy_with(userinfo=b"", query=None)))

    @asynccontextmanager
    async def open(self, path: str, body: wire.Body | None = None) -> AsyncIterator[httpx.Response]:
        """A successful response, not yet read."""
        url = self._base.copy_with(path=f"{self._base.path.rstrip('/')}/{path}")
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        method, response = "GET" if body is None else "POST", None
        try:
            async with client_for(url).stream(method, url, json=body, headers=headers) as response:
                if not response.is_success:
                    await response.aread()
                    raise self.failure(response.status_code, response.text, _retry_after(response))
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Unavailable(
                f"Cannot reach {self.url} ({self._quote(str(error)) or 'no answer'})."
                f" Start the server, or check {_CHECK_URL}."
            ) from None
        except httpx.RequestError as error:
            # A kept connection that the server has dropped fails before any response.
            raise (Busy if response is None else Unavailable)(
                f"The connection to {self.url} broke ({self._quote(str(error)) or 'reset'})."
                " Check the server and the network, then try again."
            ) from None

    def failure(self, status: int | None, body: str, retry_after_s: float | None = None) -> ModelError:
        """Without a `status`, the error came inside a successful response."""
        problem = wire.Problem(message=body)
        with suppress(ValidationError):
            error = wire.Chunk.model_validate_json(body).error or wire.Problem.model_validate_json(body)
            problem = wire.Problem(message=error) if isinstance(error, str) else error
        answered = f"answered {status}" if status else "sent an error"
        said = f"{self.url} {answered}: {self._quote(problem.message or body).rstrip('.') or 'no reason'}."
        if status is None:
            status = int(str(problem.code)) if re.fullmatch(r"[45]\d\d", str(problem.code)) else 500
        if status in (401, 403):
            return NoAccess(f"{said} Check {_CHECK_KEY}.")
        if status == 404 or status < 400:
            return NoAccess(f"{said} Check the model's name (AGENT_SQUAD_LLM_MODEL), and {_CHECK_URL}.")
        if status == 402 or problem.code == "insufficient_quota":
            return NoAccess(f"{said} Check the account's balance.")
        if status == 413 or (status != 429 and _OVERFLOW.search(body)):
            return ContextOverflow(f"{said} Shorten the task, or choose a model with a larger context.")
        if retry_after_s and retry_after_s > LONGEST_WAIT_S:
            return NoAccess(f"{said} It asks for a wait of {retry_after_s:.0f} s. Try again after that.")
        if status in (408, 429) or status >= 500:
            return Busy(f"{said} Try again later.", retry_after_s)
        return Rejected(f"{said} Check the model's name, and that it can call tools.")

    def foreign(self, body: str) -> ModelError:
        return NoAccess(
            f"{self.url} did not answer as an OpenAI-compatible server does: {self._quote(body)!r}."
            f" Check {_CHECK_URL}."
        )

    def _quote(self, text: str) -> str:
        # Local servers take placeholders such as "x" as their key; hiding those would shred the text.
        hidden = text.replace(self._key, "[redacted]") if len(self._key) > 3 else text
        return " ".join(hidden[:400].split())


def _retry_after(response: httpx.Response) -> float | None:
    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return None
