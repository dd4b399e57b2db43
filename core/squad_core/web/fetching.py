"""One GET of a web address. A redirect is handed back, so that the caller decides whether to follow it."""

import asyncio
from contextlib import aclosing, suppress

import httpx

from squad_core.llm import connections
from squad_core.locales import phrase
from squad_core.model.limits import MB
from squad_core.web.addresses import Route, host_of, route_to, web_address
from squad_core.web.page_text import Download, is_html, suffix_of
from squad_core.web.responses import HEADERS, TIMEOUT, WebError, reaching, read_body

SECONDS = 60
REDIRECTS = 10
HTML_BYTES = 5 * MB
DOCUMENT_BYTES = 30 * MB
_ACCEPT = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


class Fetcher:
    """Makes the requests of one fetch. They share its time, and its cookies, which some sites' redirects need."""

    def __init__(self, listed: tuple[str, ...]) -> None:
        """`listed` is `[web] allow_hosts`."""
        self._listed = listed
        self._cookies = httpx.Cookies()
        self._began = asyncio.get_running_loop().time()

    async def get(self, url: httpx.URL) -> Download | httpx.URL:
        """What is at the address, or where it redirects to."""
        async with reaching(str(host_of(url)), SECONDS, since=self._began):
            route = await route_to(url, self._listed)
            with connections.setting_up(url):
                # Loading certificates is slow, and plain HTTP has no use for them.
                verify = url.scheme == "https" and connections.shared(("web",), httpx.create_ssl_context)
                transport = httpx.AsyncHTTPTransport(verify=verify, proxy=route.proxy)
            request = httpx.Request("GET", url, headers=HEADERS | _ACCEPT, cookies=self._cookies)
            async with transport, aclosing(await _send(transport, request, route)) as response:
                response.request = request
                self._cookies.extract_cookies(response)
                return await _outcome(response)


async def _send(transport: httpx.AsyncHTTPTransport, request: httpx.Request, route: Route) -> httpx.Response:
    """Connects to a checked address, while the Host header and the certificate's check keep the name."""
    url, timeout = request.url, {"timeout": TIMEOUT.as_dict()}
    if route.proxy:
        request.extensions = timeout
        return await transport.handle_async_request(request)
    extensions = {**timeout, "sni_hostname": host_of(url).name}
    *others, last = (
        httpx.Request("GET", url.copy_with(host=each), headers=request.headers, extensions=extensions)
        for each in route.addresses[:4]
    )
    for each in others:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await transport.handle_async_request(each)
    return await transport.handle_async_request(last)


async def _outcome(response: httpx.Response) -> Download | httpx.URL:
    if response.has_redirect_location:
        try:
            return web_address(response.headers["Location"], response.url)
        except WebError as error:
            raise WebError(
                phrase(
                    "{url} redirects to an address that is refused. {error}", url=response.url, error=error
                )
            ) from None
    if not response.is_success:
        status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
        raise WebError(phrase("{url} answered {status}.", url=response.url, status=status))
    data = await read_body(response, HTML_BYTES if is_html(response) else DOCUMENT_BYTES)
    suffix = suffix_of(response, data)
    if suffix == ".html" and len(data) > HTML_BYTES:
        raise WebError(phrase("The page is larger than the limit of {limit} MB.", limit=HTML_BYTES // MB))
    return Download(response.url, data, suffix, response.charset_encoding or "")
