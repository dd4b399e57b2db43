"""Open connections and each provider's queue, shared by all the steps of an event loop."""

import asyncio
import ipaddress
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import httpx

from squad_core.llm.errors import ModelError

CONNECT_S = 4


@dataclass(slots=True)
class _Shared:
    clients: dict[str, httpx.AsyncClient] = field(default_factory=dict)
    queues: dict[tuple[str, int], asyncio.Semaphore] = field(default_factory=dict)


_by_loop: dict[asyncio.AbstractEventLoop, _Shared] = {}


def _shared() -> _Shared:
    for loop in list(_by_loop):
        if loop.is_closed():
            _by_loop.pop(loop, None)
    return _by_loop.setdefault(asyncio.get_running_loop(), _Shared())


def client_for(url: httpx.URL) -> httpx.AsyncClient:
    clients, origin = _shared().clients, f"{url.scheme}://{url.netloc.decode()}"
    if origin not in clients:
        # Loading certificates is slow, and plain HTTP has no use for them: no redirect is followed.
        verify = url.scheme == "https"
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=60)
        try:
            # A client that is given its transport reads no proxy variables.
            direct = httpx.AsyncHTTPTransport(verify=verify, limits=limits) if is_local(url.host) else None
            clients[origin] = httpx.AsyncClient(
                verify=verify, limits=limits, transport=direct, timeout=httpx.Timeout(None, connect=CONNECT_S)
            )
        except (ImportError, ValueError, OSError, httpx.InvalidURL):
            raise ModelError(
                f"No connection to {origin} can be set up. Check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY;"
                " a SOCKS proxy needs the package socksio."
            ) from None
    return clients[origin]


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@asynccontextmanager
async def turn(provider: str, limit: int | None, queued: Callable[[bool], None]) -> AsyncIterator[None]:
    """One of a provider's `max_concurrent` places. `queued` hears of a wait's start and end."""
    if limit is None:
        yield
        return
    queue = _shared().queues.setdefault((provider, limit), asyncio.Semaphore(limit))
    if waits := queue.locked():
        queued(True)
    async with queue:
        if waits:
            queued(False)
        yield


async def close_all() -> None:
    """Closes the running event loop's connections."""
    for client in _by_loop.pop(asyncio.get_running_loop(), _Shared()).clients.values():
        await client.aclose()
