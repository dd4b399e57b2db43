"""Each search service, against a mock that refuses what it refuses."""

import pytest

from squad_core import Squad
from squad_core.model.errors import InvalidInput
from squad_core.model.web import WebSettings
from squad_core.web.responses import WebError
from squad_core.web.searching import search
from tests.web import calls
from tests.web.servers import FOUND, SEARCH_KEY, Bocha, Brave, SearXNG, Site, Tavily, as_json, redirect

KEYED = [Tavily, Brave, Bocha]


def settings(mock, **changes):
    key = None if mock.name == "searxng" else SEARCH_KEY
    return WebSettings(**{"search": mock.name, "base_url": mock.url, "api_key": key, **changes})


@pytest.mark.parametrize("service", [SearXNG, *KEYED])
async def test_every_service_gives_the_same_results(service):
    with service(busy=2) as mock:
        hits = await search(settings(mock), "茶 & tea?")
        assert ([each[:3] for each in hits], mock.queries) == (FOUND, ["茶 & tea?"])
        mock.found = []
        assert await search(settings(mock, base_url=f"{mock.url}{mock.path}/"), "nothing") == []


@pytest.mark.parametrize("service", KEYED)
@pytest.mark.parametrize(
    ("state", "changes", "told"),
    [
        ({}, {"api_key": "a-wrong-key"}, r"(?i)invalid.*Check \[web\] api_key"),
        ({}, {"api_key": None, "api_key_env": "MY_KEY"}, r"needs a key. \$MY_KEY is not set"),
        ({"spent": True}, {}, "plan and credit"),
        ({"busy": 99}, {}, "answered 429: Request rate limit"),
    ],
)
async def test_a_refusal_says_what_to_do(service, state, changes, told):
    with service(**state) as mock, pytest.raises(WebError, match=told):
        await search(settings(mock, **changes), "tea")


async def test_searxng_is_told_apart_from_finding_nothing():
    with SearXNG(found=[]) as mock:
        mock.unresponsive = [["news", "timeout"]]
        with pytest.raises(WebError, match=r"engines failed \(news: timeout\)"):
            await search(settings(mock), "tea")
        mock.formats = ("html",)
        with pytest.raises(WebError, match=r"Add json to search\.formats"):
            await search(settings(mock), "tea")


@pytest.mark.parametrize(
    "page", ["Welcome!", as_json([1]), as_json({"results": None}), redirect("/elsewhere")]
)
async def test_another_kind_of_server_is_a_wrong_address_and_no_redirect_takes_the_key(page):
    with Site({"/search": page}) as site, pytest.raises(WebError, match=r"Check \[web\] base_url"):
        await search(WebSettings(search="tavily", base_url=site.url, api_key=SEARCH_KEY), "tea")
    assert site.paths == ["/search"]


async def test_a_key_that_the_service_quotes_is_hidden():
    refusal = as_json({"detail": {"error": f"Bad key {SEARCH_KEY}"}}, 401)
    with Site({"/search": refusal}) as site, pytest.raises(WebError, match="Bad key") as raised:
        await search(WebSettings(search="tavily", base_url=site.url, api_key=SEARCH_KEY), "tea")
    assert SEARCH_KEY not in str(raised.value)


async def test_a_search_goes_through_the_users_proxy(tls, monkeypatch):
    with Bocha(tls=tls) as mock, Site() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        assert len(await search(settings(mock, base_url=mock.named("hidden.test", "https")), "tea")) == 2
    assert SEARCH_KEY not in repr(proxy.requests) and proxy.requests[0].method == "CONNECT"


async def test_the_key_may_be_in_a_variable_and_is_a_secret(serve, data, monkeypatch):
    monkeypatch.setenv("FOR_SEARCH", SEARCH_KEY)
    with Brave() as mock:
        calls.configure(data, mock.config("FOR_SEARCH").replace("api_key", "api_key_env"))
        (result,) = await calls.results(serve, data, calls.search("tea"))
    assert result.startswith("1. Tea & coffee in 2026 (2026-03-01)\n")
    async with Squad(data) as squad:
        assert SEARCH_KEY in squad.settings.own_secrets


async def test_the_doctor_tries_the_service(squad, data):
    async def diagnosis():
        return next(each for each in await squad.examine() if each.name == "web search")

    assert (await diagnosis()).optional
    with Tavily() as mock:
        calls.configure(data, mock.config())
        assert (await diagnosis()).ok
        mock.spent = True
        failed = await diagnosis()
    assert not (failed.ok or failed.optional) and "plan and credit" in failed.remedy


@pytest.mark.parametrize(
    ("name", "value", "told"),
    [
        ("search", "bing", "searxng"),
        ("base_url", "localhost:8888", "http://"),
        ("allow_hosts", ["a/b"], "host"),
    ],
)
async def test_a_wrong_setting_is_refused(squad, name, value, told):
    with pytest.raises(InvalidInput, match=told):
        squad.save_setting(("web", name), value)
