"""Asks a search service, and gives its results in one form."""

import asyncio
import html
import json
from collections.abc import Callable
from contextlib import aclosing
from typing import NamedTuple

import httpx
from pydantic import JsonValue

from squad_core.llm import connections
from squad_core.locales import join, phrase
from squad_core.model.limits import MB
from squad_core.model.text import first_line
from squad_core.model.web import SEARCH_PROFILES, SearchService, WebSettings
from squad_core.secrets.redaction import Redactor
from squad_core.web.responses import HEADERS, TIMEOUT, WebError, reaching, read_body

RESULTS = 8
SECONDS = 30
WAIT_S = 1.1
"""After a 429. Brave's smallest plan takes one search a second, and a reply may ask for several."""
_TRIES = 6
_ANSWER_BYTES = 5 * MB
_SNIPPET_CHARS = 500
_NO_SERVICE = phrase(
    "No search service is set up. Choose one in the console, or set [web] search in config.toml."
)
_CHECK_KEY = phrase("Check [web] api_key.")
_CHECK_ADDRESS = phrase("Check [web] base_url.")
_CHECK_CREDIT = phrase("Check the account's plan and credit.")


class Hit(NamedTuple):
    """One result of a search. Each field is one line."""

    title: str
    url: str
    snippet: str
    date: str


class _Protocol(NamedTuple):
    """How one service is asked, and where its answer has each thing. A place is a path of keys."""

    path: str
    method: str
    arguments: Callable[[str], dict[str, str | int | bool]]
    key_header: Callable[[str], dict[str, str]]
    mark: str
    """A place that every answer has, even one with no results."""
    results: str
    fields: Hit
    """The key of each field in a result."""
    problem: str
    remedies: dict[int, str]


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


_PROTOCOLS = {
    SearchService.SEARXNG: _Protocol(
        "/search",
        "GET",
        lambda query: {"q": query, "format": "json"},
        _bearer,
        "results",
        "results",
        Hit("title", "url", "content", "publishedDate"),
        "error",
        {
            302: phrase("Check [web] base_url, and that no word of the query starts with !!."),
            403: phrase("Add json to search.formats in its settings.yml."),
            429: phrase("Turn off server.limiter in its settings.yml, which keeps programs out."),
        },
    ),
    SearchService.TAVILY: _Protocol(
        "/search",
        "POST",
        lambda query: {"query": query, "max_results": RESULTS},
        _bearer,
        "results",
        "results",
        Hit("title", "url", "content", "published_date"),
        "detail.error",
        {401: _CHECK_KEY, 432: _CHECK_CREDIT, 433: _CHECK_CREDIT},
    ),
    SearchService.BRAVE: _Protocol(
        "/res/v1/web/search",
        "GET",
        lambda query: {"q": query, "count": RESULTS, "text_decorations": False, "result_filter": "web"},
        lambda key: {"X-Subscription-Token": key},
        "type",
        "web.results",
        Hit("title", "url", "description", "page_age"),
        "error.detail",
        {
            401: _CHECK_KEY,
            402: _CHECK_CREDIT,
            422: phrase("Check [web] api_key, and that the query has at most 50 words."),
        },
    ),
    SearchService.BOCHA: _Protocol(
        "/v1/web-search",
        "POST",
        lambda query: {"query": query, "count": RESULTS, "summary": True},
        _bearer,
        "data",
        "data.webPages.value",
        Hit("name", "url", "summary", "datePublished"),
        "message",
        {401: _CHECK_KEY, 403: _CHECK_CREDIT},
    ),
}


def service_of(web: WebSettings) -> SearchService:
    """Raises WebError if a search cannot even be tried."""
    if not web.search:
        raise WebError(_NO_SERVICE)
    profile = SEARCH_PROFILES[web.search]
    if profile.key_variable and not web.api_key:
        remedy = (
            phrase("${api_key_env} is not set.", api_key_env=web.api_key_env)
            if web.api_key_env
            else phrase("Set [web] api_key or api_key_env.")
        )
        raise WebError(phrase("{label} needs a key. {remedy}", label=profile.label, remedy=remedy))
    return web.search


async def search(web: WebSettings, query: str) -> list[Hit]:
    """No redirect is followed, so the key goes only to the address that the operator set."""
    service = service_of(web)
    protocol, label = _PROTOCOLS[service], SEARCH_PROFILES[service].label
    async with reaching(label, SECONDS):
        for tries_left in reversed(range(_TRIES)):
            status, answer = await _ask(web, protocol, query)
            if status != httpx.codes.TOO_MANY_REQUESTS or not tries_left:
                break
            await asyncio.sleep(WAIT_S)
    # A service may quote the key that it was sent.
    hide = Redactor([web.api_key.get_secret_value()] if web.api_key else []).printed
    if status != httpx.codes.OK:
        said = first_line(hide(_line(_at(answer, protocol.problem))), 300).rstrip(".")
        remedy = protocol.remedies.get(
            status, _CHECK_ADDRESS if status in (301, 302, 307, 308, 404, 405) else ""
        )
        words = phrase(": {words}", words=said) if said else ""
        answered = phrase("{label} answered {status}{words}.", label=label, status=status, words=words)
        raise WebError(join(" ", [answered, remedy]))
    if _at(answer, protocol.mark) is None:
        raise WebError(
            phrase(
                "The answer is not one that {label} gives. {check_address}",
                label=label,
                check_address=_CHECK_ADDRESS,
            )
        )
    listed = _at(answer, protocol.results)
    hits = [_hit(each, protocol.fields, hide) for each in (listed if isinstance(listed, list) else [])]
    if not hits and isinstance(silent := _at(answer, "unresponsive_engines"), list) and silent:
        engines = "; ".join(": ".join(map(_line, each)) for each in silent if isinstance(each, list))
        raise WebError(
            phrase(
                "{label} found nothing, and some of its engines failed ({engines}).",
                label=label,
                engines=first_line(engines, 300),
            )
        )
    return [each for each in hits if each.url][:RESULTS]


async def _ask(web: WebSettings, protocol: _Protocol, query: str) -> tuple[int, JsonValue]:
    try:
        url = httpx.URL(web.search_url.removesuffix(protocol.path) + protocol.path)
    except httpx.InvalidURL:
        raise WebError(
            phrase(
                "The search service's address cannot be used. {check_address}", check_address=_CHECK_ADDRESS
            )
        ) from None
    key = protocol.key_header(web.api_key.get_secret_value()) if web.api_key else {}
    client, arguments = connections.client_for(url), protocol.arguments(query)
    request = client.build_request(
        protocol.method,
        url,
        params=arguments if protocol.method == "GET" else None,
        json=arguments if protocol.method == "POST" else None,
        headers=HEADERS | {"Accept": "application/json"} | key,
        timeout=TIMEOUT,
    )
    async with aclosing(await client.send(request, stream=True)) as response:
        body = await read_body(response, _ANSWER_BYTES)
    try:
        return response.status_code, json.loads(body)
    except (ValueError, RecursionError):
        return response.status_code, None


def _at(value: JsonValue, place: str) -> JsonValue:
    for key in place.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _line(value: JsonValue) -> str:
    return " ".join(value.encode(errors="replace").decode().split()) if isinstance(value, str) else ""


def _hit(result: JsonValue, fields: Hit, hide: Callable[[str], str]) -> Hit:
    title, url, snippet, date = (hide(_line(_at(result, key))) for key in fields)
    # Bocha has a short snippet for the pages that it has not summarized.
    snippet = html.unescape(snippet or hide(_line(_at(result, "snippet"))))
    return Hit(first_line(html.unescape(title), 200), url, first_line(snippet, _SNIPPET_CHARS), date[:10])
