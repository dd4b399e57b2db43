from ipaddress import ip_address

import pytest

from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput, Refused
from squad_core.model.hosts import Host, is_listed, is_private, must_be_listed, usable_addresses
from squad_core.model.settings import Sandbox


def listed(*patterns):
    return parse(Sandbox, {"allow_hosts": list(patterns)}, "config.toml").allow_hosts


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Example.ORG.:443", "example.org"),
        ("example.org:80", "example.org"),
        ("example.org:22", "example.org:22"),
        ("例子.test", "xn--fsqu00a.test"),
        ("[2001:DB8:0::1]:8443", "[2001:db8::1]:8443"),
        ("[::ffff:10.0.0.1]", "10.0.0.1"),
    ],
)
def test_a_host_has_one_spelling(text, shown):
    assert str(Host.parse(text)) == str(Host.parse(shown)) == shown


@pytest.mark.parametrize(
    "text",
    ["", "a b", "a/b", "a@b", "a..b", "a:0", "a:65536", "a:b", "a\x1b[2J", "a\n", "[fe80::1%x]", "a." * 200],
)
def test_what_is_no_host_is_refused(text):
    with pytest.raises(ValueError, match=r"."):
        Host.parse(text)


@pytest.mark.parametrize(
    "text", ["https://example.org", "example.org/simple", "", "*example.org", "10.0.0.1/8"]
)
def test_a_bad_entry_of_allow_hosts_is_named_with_the_forms_that_work(text):
    with pytest.raises(InvalidInput, match=r"is not a host\. Write it like"):
        listed(text)


@pytest.mark.parametrize(
    ("pattern", "covered", "others"),
    [
        (
            " Example.org ",
            ["example.org", "example.org:22"],
            ["a.example.org", "example.org.test", "xexample.org"],
        ),
        ("*.example.org", ["a.example.org", "a.b.example.org"], ["example.org", "xexample.org"]),
        ("example.org:8443", ["example.org:8443"], ["example.org"]),
        ("10.0.0.0/8", ["10.1.2.3:81"], ["11.0.0.1", "10.example.org", "[::1]"]),
        ("::1", ["[::1]:81"], ["127.0.0.1"]),
        ("[fd00::1]:81", ["[fd00::1]:81"], ["[fd00::1]:82"]),
        ("localhost", ["localhost:81", "127.0.0.1", "[::1]"], ["127.0.0.2"]),
        ("*", ["example.org", "1.2.3.4"], ["10.0.0.1", "127.0.0.1", "169.254.0.1"]),
        ("*.0.0.1", [], ["10.0.0.1"]),
    ],
)
def test_what_an_entry_covers(pattern, covered, others):
    assert [each for each in [*covered, *others] if is_listed(Host.parse(each), listed(pattern))] == covered


def test_which_addresses_are_private():
    private = [
        *("127.0.0.1", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "198.18.0.1"),
        *("0.0.0.0", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff0e::1"),
        *("::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ]
    public = ["1.2.3.4", "172.32.0.1", "2600::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"]
    assert [each for each in [*private, *public] if is_private(ip_address(each))] == private


def test_which_hosts_no_gate_can_allow():
    never = ["169.254.0.1", "[::ffff:169.254.0.1]", "[fe80::1]", "0.0.0.0", "224.0.0.1"]
    assert [each for each in [*never, "10.0.0.1", "example.org"] if must_be_listed(Host.parse(each))] == never


def test_a_name_may_lead_only_to_addresses_that_are_public_or_listed():
    host, found = Host.parse("example.org"), ["10.0.0.1", "1.2.3.4", "::ffff:10.0.0.2"]
    assert usable_addresses(host, found, ()) == ["1.2.3.4"]
    assert usable_addresses(host, found, listed("10.0.0.2", "10.0.0.1:81")) == ["1.2.3.4", "10.0.0.2"]
    with pytest.raises(Refused, match=r"example\.org leads to the private address 10\.0\.0\.1"):
        usable_addresses(host, ["10.0.0.1"], listed("example.org", "*"))
