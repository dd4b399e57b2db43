"""Servers on loopback: a site, a forward proxy, and a strict mock of each search service.

SearXNG's mock follows searx/webapp.py, and was compared with a running one. Tavily's follows its Python SDK,
Brave's the parameters of its MCP server, and Bocha's its API reference.
"""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SEARCH_KEY = "the-search-services-key"
FOUND = [
    ("Tea & coffee in 2026", "https://news.test/tea", "Tea sales grew 9.2% year on year."),
    ("茶叶市场", "https://news.test/cha", "华东地区增长最快。"),
]


@dataclass
class Asked:
    method: str
    target: str
    headers: dict
    """With names in lower case."""
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Page:
    body: object = b""
    """Bytes, text, or a function that yields pieces, which are sent with no length."""
    kind: str = "text/plain"
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(to, **headers):
    return Page(status=302, headers={"Location": to, **headers})


def as_json(value, status=200):
    return Page(json.dumps(value), "application/json", status)


class Site(ThreadingHTTPServer):
    """Serves `pages`, by path. Each is a Page, its text, or a function of the request."""

    def __init__(self, pages=None, address="127.0.0.1", tls=None):
        super().__init__((address, 0), _Handler)
        self.pages, self.requests, self.closing = dict(pages or {}), [], threading.Event()
        self.host = f"{address}:{self.server_port}"
        self.url = f"http://{self.host}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def named(self, name, scheme="http"):
        return f"{scheme}://{name}:{self.server_port}"

    @property
    def paths(self):
        return [each.path for each in self.requests]

    def answer(self, asked):
        page = self.pages.get(asked.path, Page("No such page", status=404))
        page = page(asked) if callable(page) else page
        return Page(page) if isinstance(page, str) else page

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _record(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(asked := Asked(self.command, self.path, headers, body))
        return asked

    def do_GET(self):
        page = self.server.answer(self._record())
        body = page.body.encode() if isinstance(page.body, str) else page.body
        length = {} if callable(body) else {"Content-Length": len(body)}
        self.send_response(page.status)
        for name, value in {"Content-Type": page.kind, **length, **page.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in body() if callable(body) else [body]:
            self.wfile.write(piece)

    do_POST = do_GET

    def do_CONNECT(self):
        """As a proxy, which takes every name for this machine."""
        port = int(self._record().target.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as onward:
            self.send_response(200)
            self.end_headers()
            threading.Thread(target=_copy, args=[self.connection, onward], daemon=True).start()
            _copy(onward, self.connection)


def _copy(source, target):
    with suppress(OSError):
        while piece := source.recv(65536):
            target.sendall(piece)
        target.shutdown(socket.SHUT_WR)


class SearchMock(Site):
    """`busy` is how many searches are refused for their rate first."""

    path, method = "/search", "POST"

    def __init__(self, found=FOUND, busy=0, spent=False, **more):
        super().__init__(**more)
        self.found, self.busy, self.spent, self.queries = found, busy, spent, []

    def answer(self, asked):
        if asked.path != self.path:
            return Page("Not Found", status=404)
        if asked.method != self.method:
            return Page("Method Not Allowed", status=405)
        if self.busy:
            self.busy -= 1
            return self.refusal(429, "Request rate limit exceeded for plan")
        if self.method == "GET":
            return self.search(asked.headers, asked.query)
        if asked.headers.get("content-type") != "application/json":
            return self.refusal(400, "The body must be JSON")
        return self.search(asked.headers, json.loads(asked.body))

    def config(self, key=SEARCH_KEY):
        return f'[web]\nsearch = "{self.name}"\nbase_url = "{self.url}"\napi_key = "{key}"\n'


class SearXNG(SearchMock):
    name, method = "searxng", "GET"
    formats, unresponsive = ("html", "json"), ()

    def refusal(self, status, text):
        return Page(text, "text/html", status)

    def search(self, headers, given):
        if (form := given.get("format", "html")) not in self.formats:
            return self.refusal(403, "<title>403 Forbidden</title>")
        if form != "json":
            return Page("<!doctype html>", "text/html")
        if not given.get("q"):
            return as_json({"error": "No query"}, 400)
        self.queries.append(given["q"])
        results = [{"title": t, "url": u, "content": s, "publishedDate": None} for t, u, s in self.found]
        return as_json({"query": given["q"], "results": results, "unresponsive_engines": self.unresponsive})

    def config(self):
        return f'[web]\nsearch = "searxng"\nbase_url = "{self.url}"\n'


class Tavily(SearchMock):
    name = "tavily"

    def refusal(self, status, text):
        return as_json({"detail": {"error": text}}, status)

    def search(self, headers, given):
        if headers.get("authorization") != f"Bearer {SEARCH_KEY}":
            return self.refusal(401, "Unauthorized: missing or invalid API key.")
        if self.spent:
            return self.refusal(432, "This request exceeds your plan's set usage limit.")
        if len(given.get("query", "")) > 400:
            return self.refusal(400, "Query is too long. Max query length is 400 characters.")
        if not given.get("query") or given.get("max_results", 5) not in range(21):
            return self.refusal(400, "Invalid parameters.")
        self.queries.append(given["query"])
        results = [
            {"title": t, "url": u, "content": s, "score": 0.8, "raw_content": None} for t, u, s in self.found
        ]
        return as_json({"query": given["query"], "results": results, "response_time": 0.4})


class Brave(SearchMock):
    name, path, method = "brave", "/res/v1/web/search", "GET"

    def refusal(self, status, text, code="RATE_LIMITED"):
        return as_json(
            {"type": "ErrorResponse", "error": {"status": status, "code": code, "detail": text}}, status
        )

    def search(self, headers, given):
        query, decorated = given.get("q", ""), given.get("text_decorations", "true")
        if headers.get("x-subscription-token", SEARCH_KEY) != SEARCH_KEY:
            return self.refusal(
                422, "The provided subscription token is invalid.", "SUBSCRIPTION_TOKEN_INVALID"
            )
        if self.spent:
            return self.refusal(402, "Usage limit exceeded.", "USAGE_LIMIT_EXCEEDED")
        if not (
            "x-subscription-token" in headers
            and headers.get("accept") in ("application/json", "*/*")
            and 0 < len(query) <= 400
            and len(query.split()) <= 50
            and 1 <= int(given.get("count", 20)) <= 20
            and decorated in ("true", "false", "1", "0")
        ):
            return self.refusal(422, "Unable to validate request parameter(s)", "VALIDATION")
        self.queries.append(query)
        form = "<strong>{}</strong>" if decorated in ("true", "1") else "{}"
        results = [
            {"title": escape(t), "url": u, "description": form.format(s), "page_age": "2026-03-01T08:00:00"}
            for t, u, s in self.found
        ]
        web = {"web": {"type": "search", "results": results}} if results else {}
        return as_json({"type": "search", "query": {"original": query}, **web})


class Bocha(SearchMock):
    name, path = "bocha", "/v1/web-search"

    def refusal(self, status, text):
        return as_json({"code": str(status), "message": text, "log_id": "0"}, status)

    def search(self, headers, given):
        if "authorization" not in headers:
            return self.refusal(400, "The API KEY is missing")
        if headers["authorization"] != f"Bearer {SEARCH_KEY}":
            return self.refusal(401, "Invalid API KEY")
        if self.spent:
            return self.refusal(403, "You do not have enough money")
        if not given.get("query") or given.get("count", 10) not in range(1, 51):
            return self.refusal(400, "Missing parameter query")
        self.queries.append(given["query"])
        pages = [
            {"name": t, "url": u, "snippet": s[:4], "datePublished": "2026-03-01T08:00:00+08:00"}
            | ({"summary": s} if given.get("summary") is True else {})
            for t, u, s in self.found
        ]
        return as_json(
            {"code": 200, "msg": None, "data": {"_type": "SearchResponse", "webPages": {"value": pages}}}
        )
