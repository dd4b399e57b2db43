"""What all the model calls of an event loop share: connections, queues, and what is known of each server."""

import asyncio
import ipaddress
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar, cast

import httpx

from squad_core.llm.errors import NoAccess
from squad_core.locales import phrase

CONNECT_S = 4
_T = TypeVar("_T")


@dataclass(slots=True)
class _Shared:
    values: dict[tuple[object, ...], object] = field(default_factory=dict)
    closing: AsyncExitStack = field(default_factory=AsyncExitStack)


_by_loop: dict[asyncio.AbstractEventLoop, _Shared] = {}


def _shared() -> _Shared:
    loop = asyncio.get_running_loop()
    if loop not in _by_loop:
        for closed in [each for each in list(_by_loop) if each.is_closed()]:
            _by_loop.pop(closed, None)
        _by_loop[loop] = _Shared()
    return _by_loop[loop]


def shared(key: tuple[object, ...], make: Callable[[], _T]) -> _T:
    """The running event loop's one value for a key, whose first item says what sort of value it is."""
    values = _shared().values
    if key not in values:
        values[key] = make()
    return cast(_T, values[key])


def closed_with_the_loop() -> AsyncExitStack:
    return _shared().closing


def client_for(url: httpx.URL) -> httpx.AsyncClient:
    def connect() -> httpx.AsyncClient:
        # Loading certificates is slow, and plain HTTP has no use for them: no redirect is followed.
        verify = url.scheme == "https"
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=60)
        with setting_up(url):
            # A client that is given its transport reads no proxy variables.
            direct = httpx.AsyncHTTPTransport(verify=verify, limits=limits) if is_local(url.host) else None
            client = httpx.AsyncClient(verify=verify, limits=limits, transport=direct)
        closed_with_the_loop().push_async_callback(client.aclose)
        return client

    return shared(("client", url.scheme, url.netloc), connect)


@contextmanager
def setting_up(url: httpx.URL) -> Iterator[None]:
    """Names the variables that can keep a client from being made."""
    try:
        yield
    except (ImportError, ValueError, OSError, httpx.InvalidURL):
        # The cause may quote a proxy's password.
        raise NoAccess(
            phrase(
                "No connection to {host} can be set up. Check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY; a"
                " SOCKS proxy needs the package socksio.",
                host=url.host,
            )
        ) from None


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@asynccontextmanager
async def turn(provider: str, limit: int | None, queued: Callable[[bool], None]) -> AsyncIterator[None]:
    """Waits for one of a provider's `max_concurrent` slots. `queued` is told when a wait starts and ends."""
    if limit is None:
        yield
        return
    queue = shared(("queue", provider, limit), lambda: asyncio.Semaphore(limit))
    if waits := queue.locked():
        queued(True)
    async with queue:
        if waits:
            queued(False)
        yield


async def close_all() -> None:
    """Closes the running event loop's connections, and forgets what it knew of servers."""
    await _by_loop.pop(asyncio.get_running_loop(), _Shared()).closing.aclose()
