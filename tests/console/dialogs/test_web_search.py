"""Setting up web search, and the gate for the web."""

import tomllib

import pytest

from squad_tui.console.screens.starting.web_search import WebSearchForm
from tests.console.dialogs.seat import open_gate
from tests.console.dialogs.test_forms import fill
from tests.console.harness import screen_text
from tests.runs import run, until
from tests.web.calls import ASK, LOOPBACK, configure, fetch
from tests.web.servers import SEARCH_KEY, Bocha, SearXNG, Site, Tavily


@pytest.fixture
def saved(data):
    async def save(seat, results):
        await seat.press("ctrl+s")
        await until(lambda: results)
        return tomllib.loads((data / "config.toml").read_text())["web"]

    return save


async def test_a_service_is_tested_and_saved_beside_the_listed_hosts(seated, data, saved):
    configure(data)
    with Bocha() as mock:
        async with seated() as seat:
            results = await seat.push(WebSearchForm(seat.app.link))
            await fill(seat, service="bocha")
            await seat.sees("https://api.bochaai.com")
            await fill(seat, address=mock.url)
            await seat.press("ctrl+s")
            await seat.sees("Bocha needs a key.")
            await seat.write(key="a-wrong-key")
            await seat.press("ctrl+t")
            await seat.sees("Invalid API KEY")
            await fill(seat, key=SEARCH_KEY)
            await seat.press("ctrl+t")
            await seat.sees("✔ Bocha works")
            assert SEARCH_KEY not in screen_text(seat.app)
            web = await saved(seat, results)
    assert web == {
        "search": "bocha",
        "base_url": mock.url,
        "api_key": SEARCH_KEY,
        "allow_hosts": ["127.0.0.1"],
    }


async def test_a_saved_key_stays_with_its_service_and_goes_to_no_other(seated, data, saved):
    with Tavily() as old, SearXNG() as new:
        configure(data, old.config())
        async with seated() as seat:
            results = await seat.push(WebSearchForm(seat.app.link))
            await seat.sees("The saved key")
            assert (await saved(seat, results))["api_key"] == SEARCH_KEY
            results = await seat.push(WebSearchForm(seat.app.link))
            await fill(seat, service="searxng", address=new.url)
            await seat.press("ctrl+t")
            await seat.sees("✔ SearXNG works")
            assert await saved(seat, results) == {"search": "searxng", "base_url": new.url}
    assert SEARCH_KEY not in repr(new.requests) and old.requests == []


async def test_a_variable_is_saved_by_name_and_search_can_be_turned_off(seated, saved, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", SEARCH_KEY)
    async with seated() as seat:
        for service, expected in (
            ("tavily", {"search": "tavily", "api_key_env": "TAVILY_API_KEY"}),
            ("off", {}),
        ):
            results = await seat.push(WebSearchForm(seat.app.link))
            await fill(seat, service=service)
            await seat.press("ctrl+r")
            assert await saved(seat, results) == expected


async def test_an_address_is_not_allowed_before_all_of_it_has_been_shown(model, seated, data):
    configure(data, f"[web]\n{LOOPBACK}")
    with Site({"/tea": "Tea."}) as site:
        model([fetch(f"{site.url}/tea?{'a' * 3000}=华东"), "ok"])
        async with seated() as seat:
            waiting = await seat.app.link.call(lambda squad: run(squad, ASK))
            await open_gate(seat.pilot, waiting.id)
            await seat.sees(f"worker wants to fetch a page from {site.host}")
            await seat.press("down", "enter")
            await seat.sees("Part of it has not been shown yet")
            assert site.requests == []
            await seat.press("end")
            await seat.sees("Sent to", "华东")
