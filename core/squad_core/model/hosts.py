"""Hosts on the network: how one is written, which a list covers, and which addresses are private."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from squad_core.locales import phrase
from squad_core.model.errors import Refused

Address = IPv4Address | IPv6Address

_WEB_PORTS = (80, 443)
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_WITH_PORT = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::([0-9]{1,5}))?")
_LONGEST_NAME = 253
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_IPV6 = ip_network("2000::/3")
_LOCALHOST = (ip_address("127.0.0.1"), ip_address("::1"))


class Host(NamedTuple):
    """Where a connection is to go."""

    name: str
    """A name in lower-case ASCII, or an address."""
    port: int

    @classmethod
    def parse(cls, text: str, default_port: int = 443) -> "Host":
        """From `name`, `name:port` or `[address]:port`. Anything else raises ValueError."""
        name, port = _split(text)
        return cls(_canonical(name), port or default_port)

    @property
    def address(self) -> Address | None:
        """The address, if it was given as one."""
        return _address(self.name)

    def __str__(self) -> str:
        """As a gate names it, and so what a grant is for: the ports of HTTP and HTTPS count as one."""
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port in _WEB_PORTS else f"{name}:{self.port}"


def _split(text: str) -> tuple[str, int | None]:
    if not (found := _WITH_PORT.fullmatch(text)):
        return text, None
    port = int(found[3]) if found[3] else None
    if port is not None and not 0 < port < 65_536:
        raise ValueError(phrase("{port} is not a port", port=port))
    return found[1] or found[2], port


def _address(text: str) -> Address | None:
    with suppress(ValueError):
        address = ip_address(text)
        return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
    return None


def _canonical(name: str) -> str:
    # An IPv6 address may end with the name of an interface, which is any text.
    if "%" not in name and (address := _address(name)):
        return str(address)
    name = name.removesuffix(".").encode("idna").decode().lower()
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise ValueError(phrase("it is neither a name nor an address"))
    return name


def _pattern(text: str) -> str:
    try:
        name, port = _split(text.strip())
        if "/" in name:
            name = str(ip_network(name))
        elif name != "*":
            name = "*." * name.startswith("*.") + _canonical(name.removeprefix("*."))
    except ValueError as error:
        raise ValueError(
            phrase(
                "{text!r} is not a host. Write it like example.org, *.example.org, example.org:8443,"
                " 10.0.0.5 or 10.0.0.0/8, with no scheme or path",
                text=text,
            )
        ) from error
    return name if port is None else f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


HostPattern = Annotated[str, AfterValidator(_pattern)]
"""An entry of an `allow_hosts` setting. With no port, it covers every port."""


def _names_for(port: int, patterns: Iterable[str]) -> list[str]:
    return [name for name, only in map(_split, patterns) if only in (None, port)]


def _has_address(address: Address, names: Iterable[str]) -> bool:
    return any(
        address in _LOCALHOST
        if name == "localhost"
        else ("/" in name or _address(name) is not None) and address in ip_network(name)
        for name in names
    )


def is_listed(host: Host, patterns: Iterable[str]) -> bool:
    """A wildcard never covers a private address."""
    names = _names_for(host.port, patterns)
    if address := host.address:
        return _has_address(address, names) or ("*" in names and not is_private(address))
    return any(host.name.endswith(name[1:]) if name[0] == "*" else host.name == name for name in names)


def lists_localhost(patterns: Iterable[str]) -> bool:
    """Whether they cover this machine's own 127.0.0.1 or ::1, at any port."""
    names = [name for name, _ in map(_split, patterns)]
    return any(_has_address(address, names) for address in _LOCALHOST)


def is_private(address: Address) -> bool:
    """Whether it is anything but the address of one machine on the public internet."""
    if isinstance(address, IPv4Address):
        return not address.is_global or address.is_multicast
    carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    if inner := carried or address.ipv4_mapped or address.sixtofour:
        return is_private(inner)
    return not (address.is_global and address in _GLOBAL_IPV6)


def must_be_listed(host: Host) -> bool:
    """Whether no gate is opened for it. Cloud libraries probe a link-local address for the machine's credentials."""
    address = host.address
    return bool(address and (address.is_link_local or address.is_unspecified or address.is_multicast))


def usable_addresses(host: Host, found: Sequence[str], patterns: Iterable[str]) -> list[str]:
    """Those of the addresses `found` for a host that are public or listed. With none, it raises Refused.

    Connect to these and not to the name, since a second look-up may give others.
    """
    names = _names_for(host.port, patterns)
    addresses = filter(None, map(_address, found))
    if usable := [str(each) for each in addresses if not is_private(each) or _has_address(each, names)]:
        return usable
    raise Refused(
        phrase(
            "{host} leads to the private address {found}, which allow_hosts does not list.",
            host=host,
            found=found[0],
        )
    )
