"""Which web addresses may be fetched, and where the connection for one goes."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx

from squad_core.llm.connections import is_local
from squad_core.locales import phrase
from squad_core.model.errors import Refused
from squad_core.model.hosts import Host, must_be_listed, usable_addresses
from squad_core.processes import proxy
from squad_core.web.responses import WebError

_LONGEST = 8000
_PRIVATE_NAME = re.compile(r"[^.]+|.+\.(local|localhost|localdomain|internal|lan|home\.arpa)")


class Route(NamedTuple):
    """How a host is reached: at these addresses, which have been checked, or by name through the user's proxy."""

    addresses: Sequence[str] = ()
    proxy: str | None = None


def web_address(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """The address as it would be sent, without its fragment. `base` is the page that a redirect came from."""
    text = text.strip()
    try:
        url = (base.join(text) if base else httpx.URL(text)).copy_with(fragment=None)
        if url.scheme not in ("http", "https") or not url.host:
            raise WebError(
                phrase("Only a whole address that starts with http:// or https:// can be fetched.")
            )
        host_of(url)
    except (httpx.InvalidURL, ValueError) as error:
        raise WebError(phrase("That is not a web address: {error}.", error=str(error).rstrip("."))) from None
    if len(str(url)) > _LONGEST:
        raise WebError(
            phrase("The address is longer than the limit of {limit:,} characters.", limit=_LONGEST)
        )
    if url.userinfo:
        raise WebError(phrase("An address with a user name or a password in it is not fetched."))
    return url


def host_of(url: httpx.URL) -> Host:
    return Host.parse(url.netloc.decode(), 443 if url.scheme == "https" else 80)


def refuse_if_plainly_private(host: Host, listed: Sequence[str]) -> None:
    """For what can be told with no look-up, so that nobody is asked about an address that would be refused."""
    if host.address:
        _usable(host, [host.name], listed)
    elif is_local(host.name):
        _usable(host, ["127.0.0.1", "::1"], listed)


async def route_to(url: httpx.URL, listed: Sequence[str]) -> Route:
    """Looks the host up once. Raises WebError if it leads to a private address that is not `listed`."""
    host, through = host_of(url), _proxy_for(url)
    try:
        found = [host.name] if host.address else await proxy.resolve(host)
    except OSError:
        # On some networks only the proxy can look up public names.
        if through and (_is_named(host, listed) or not _PRIVATE_NAME.fullmatch(host.name)):
            return Route(proxy=through)
        raise WebError(phrase("No host named {name} was found. Check the address.", name=host.name)) from None
    if not through:
        return Route(_usable(host, found, listed))
    # The proxy may choose any of them.
    for address in found:
        _usable(host, [address], listed)
    return Route(proxy=through)


def _is_named(host: Host, listed: Sequence[str]) -> bool:
    return host.name in listed or f"{host.name}:{host.port}" in listed


def _usable(host: Host, found: Sequence[str], listed: Sequence[str]) -> list[str]:
    if _is_named(host, listed):
        # A name that is listed in full may lead anywhere but to where a cloud keeps the machine's credentials.
        listed = [*listed, *(each for each in found if not must_be_listed(Host(each, host.port)))]
    try:
        return usable_addresses(host, found, listed)
    except Refused:
        where = (
            phrase("is a private address")
            if host.address
            else phrase("leads to the private address {found}", found=found[0])
        )
        raise WebError(
            phrase("{host} {where}, which [web] allow_hosts does not list.", host=host, where=where)
        ) from None


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = getproxies()
    named = proxies.get(url.scheme) or proxies.get("all")
    if not named or is_local(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    return named if "://" in named else f"http://{named}"
