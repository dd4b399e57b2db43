"""One model's address and key: requests to it, and errors about it that never show the key."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import httpx
from pydantic import JsonValue

from squad_core.llm import errors
from squad_core.llm.connections import CONNECT_S, client_for
from squad_core.llm.errors import CHECK_KEY, CHECK_URL, ModelError, NoAccess, Unavailable, Unreachable
from squad_core.locales import phrase
from squad_core.model.errors import known_cause
from squad_core.model.providers import ModelChoice, ProviderKind

Body = dict[str, JsonValue]


class Endpoint:
    """Sends requests to one model's address, and words its errors with the key hidden."""

    def __init__(self, choice: ModelChoice) -> None:
        self.choice = choice
        self.settings = settings = choice.provider
        self.key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        self.headers = {name: value.get_secret_value() for name, value in settings.headers.items()}
        """Those that the operator added."""
        if settings.api_key_env and not self.key:
            raise NoAccess(
                phrase(
                    "{api_key_env} is not set, and the provider {provider_name} takes its key from there."
                    " Set it, and start agent-squad again.",
                    api_key_env=settings.api_key_env,
                    provider_name=choice.provider_name,
                )
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise NoAccess(
                phrase("The key has a character that no key has. Check {check_key}.", check_key=CHECK_KEY)
            )
        self.base = _api_root(settings.base_url, settings.kind)
        self.url = self.quote(str(self.base.copy_with(userinfo=b"", query=None)))

    @property
    def source(self) -> str:
        """Names this model in its replies, whose signatures and reasoning no other model can take."""
        return f"{self.settings.kind}:{self.choice.name}"

    @asynccontextmanager
    async def open(self, path: str, body: Body | None = None) -> AsyncIterator[httpx.Response]:
        """A successful response, not yet read. The path is relative to the base address."""
        url = self.base.copy_with(path=f"{self.base.path.rstrip('/')}/{path}")
        timeout = httpx.Timeout(self.settings.idle_timeout_s, connect=CONNECT_S)
        headers = httpx.Headers(self._authorization())
        headers.update(self.headers)
        method, response = "GET" if body is None else "POST", None
        try:
            async with client_for(url).stream(
                method, url, json=body, headers=headers, timeout=timeout
            ) as response:
                if not response.is_success:
                    await response.aread()
                    raise self.failure(response.status_code, response.text, response.headers)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            # The cause may quote a header with the key, or a proxy's password.
            raise self.unreachable(str(error)) from None
        except httpx.TimeoutException as error:
            raise self.silent() from error
        except httpx.RequestError as error:
            # The cause may quote a header with the key.
            raise self.broken(str(error), answered=response is not None) from None

    def failure(self, status: int | None, body: str, headers: Mapping[str, str] | None = None) -> ModelError:
        return errors.failure(self.url, self.settings.profile, status, body, headers or {}, self.quote)

    def unreachable(self, cause: str) -> ModelError:
        return Unreachable(
            phrase(
                "Cannot reach {url} ({cause}). Start the server, or check {check_url}.",
                url=self.url,
                cause=known_cause(self.quote(cause)) or phrase("no answer"),
                check_url=CHECK_URL,
            )
        )

    def silent(self) -> ModelError:
        return Unreachable(
            phrase(
                "{url} sent no reply within the provider's idle_timeout_s of {idle_timeout_s:g}."
                " Check the server. If it serves one call at a time, set max_concurrent = 1.",
                url=self.url,
                idle_timeout_s=self.settings.idle_timeout_s,
            )
        )

    def broken(self, cause: str, answered: bool) -> ModelError:
        kind = Unavailable if answered else Unreachable
        return kind(
            phrase(
                "The connection to {url} broke ({cause}).",
                url=self.url,
                cause=known_cause(self.quote(cause)) or phrase("reset"),
            )
        )

    def foreign(self, body: str) -> ModelError:
        """The error for a reply that is no provider's, such as a gateway's page during an outage."""
        return Unreachable(
            phrase(
                "{url} did not answer as a provider of the kind {kind} does: {body!r}. Check {check_url}.",
                url=self.url,
                kind=self.settings.kind,
                body=self.quote(body),
                check_url=CHECK_URL,
            )
        )

    def quote(self, text: str) -> str:
        # Local servers take placeholders such as "x" as their key; hiding those would shred the text.
        hidden = text.replace(self.key, "[redacted]") if len(self.key) > 3 else text
        return " ".join(hidden[:400].encode(errors="replace").decode().split())

    def _authorization(self) -> dict[str, str]:
        if self.settings.kind is ProviderKind.ANTHROPIC:
            return {"x-api-key": self.key, "anthropic-version": "2023-06-01"}
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}


def _api_root(address: str, kind: ProviderKind) -> httpx.URL:
    """Makers show a bare host as the address. It gets the path under which that kind has its API."""
    try:
        base = httpx.URL(address.strip())
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host or (base.port or 0) >> 16:
        raise NoAccess(
            phrase(
                "The model's address is not an http:// or https:// URL. Check {check_url}.",
                check_url=CHECK_URL,
            )
        )
    path = base.path.rstrip("/")
    if kind is ProviderKind.AZURE and path in ("", "/openai"):
        path = "/openai/v1"
    elif kind is ProviderKind.ANTHROPIC or (kind in (ProviderKind.OPENAI, ProviderKind.OLLAMA) and not path):
        path = f"{path.removesuffix('/v1')}/v1"
    return base.copy_with(path=path or "/")
