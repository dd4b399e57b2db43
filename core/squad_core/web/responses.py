"""What searching and fetching share: reading a body within a limit, and wording a failed connection."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from squad_core.locales import phrase
from squad_core.model.errors import SquadError, known_cause
from squad_core.model.limits import MB

HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; agent-squad)", "Accept-Encoding": "gzip"}
TIMEOUT = httpx.Timeout(None, connect=10)
"""The rest of an exchange is bounded as a whole, since a server can send one byte at a time."""


class WebError(SquadError):
    """A search or a fetch that was refused or failed. It never fails a step."""


@asynccontextmanager
async def reaching(name: str, seconds: float, since: float | None = None) -> AsyncIterator[None]:
    """Gives the block so many seconds, and turns its network errors into a WebError that names the server."""
    try:
        async with asyncio.timeout_at((since or asyncio.get_running_loop().time()) + seconds):
            yield
    except TimeoutError:
        raise WebError(
            phrase(
                "{name} did not finish answering within the limit of {seconds:g} s.",
                name=name,
                seconds=seconds,
            )
        ) from None
    except httpx.ConnectTimeout:
        raise WebError(phrase("{name} could not be reached: it did not answer.", name=name)) from None
    except httpx.ProxyError as error:
        raise WebError(
            phrase("The proxy refused to connect to {name}: {error}.", name=name, error=error)
        ) from None
    except (httpx.HTTPError, OSError) as error:
        cause = known_cause(str(error).rstrip(".")) or phrase("the connection was lost")
        raise WebError(phrase("{name} could not be reached: {cause}.", name=name, cause=cause)) from None


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """The body, unpacked. It stops at the limit, which httpx's own unpacking would not."""
    too_large = WebError(phrase("The answer is larger than the limit of {limit} MB.", limit=limit // MB))
    declared = response.headers.get("Content-Length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    async for piece in response.aiter_raw():
        body += piece
        if len(body) > limit:
            raise too_large
    packing = response.headers.get("Content-Encoding", "").strip().lower()
    unpacked = await asyncio.to_thread(_unpacked, bytes(body), packing, limit + 1)
    if len(unpacked) > limit:
        raise too_large
    return unpacked


def _unpacked(body: bytes, packing: str, most: int) -> bytes:
    if packing in ("br", "zstd", "deflate", "compress"):
        raise WebError(
            phrase(
                "The answer is compressed with {packing}, though only gzip was asked for.", packing=packing
            )
        )
    # Some servers name a charset in this header.
    if packing not in ("gzip", "x-gzip"):
        return body
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)
    except (OSError, EOFError, zlib.error):
        raise WebError(phrase("The answer's compression is damaged or cut short.")) from None
