"""What fetch_url reads, keeps and refuses."""

import gzip
import io
import threading
from itertools import repeat

import openpyxl
import pytest
from PIL import Image

from squad_core.documents.reading import document_text
from squad_core.model.limits import MB
from squad_core.storage.sources import kept_sources
from squad_core.web import fetching
from tests.backends.agent.agents import begin
from tests.model_server import MODEL, ModelServer
from tests.web.calls import ALLOW, LOOPBACK, configure, fetch, results
from tests.web.servers import Page, Site, redirect

GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def read(serve, data, site):
    """Gives what the agent is told of one page, without the line that names it."""
    configure(data)

    async def read(page, path="/page"):
        site.pages[path] = page
        (result,) = await results(serve, data, fetch(site.url + path))
        return result.split("\n\n", 1)[-1].strip()

    return read


async def test_a_page_is_kept_under_the_address_that_the_agent_is_told(serve, data, site):
    configure(data)
    site.pages["/old"] = redirect("/tea")
    model = serve(fetch(f"{site.url}/old"), "ok")
    (kept,) = kept_sources((await begin(data, ALLOW)).folder)
    assert (kept.kind, kept.name, kept.detail) == ("web", f"{site.url}/old", f"{site.url}/tea")
    assert kept.text == "Tea grew 9.2%."
    assert model.requests[1].results[0].startswith(f"[Cite this as {kept.name} (fetched 2")


async def test_the_pages_of_one_reply_are_fetched_at_the_same_time(serve, data, site):
    configure(data)
    together = threading.Barrier(4, timeout=30)
    site.pages["/slow"] = lambda asked: (together.wait(), f"Page {asked.query['n']}")[1]
    got = await results(serve, data, fetch(*(f"{site.url}/slow?n={n}" for n in range(4))))
    assert [each[-6:] for each in got] == [f"Page {n}" for n in range(4)]


@pytest.mark.parametrize(
    ("text", "codec", "declared"),
    [
        ("华东增长，朱镕基", "gbk", "GB2312"),
        ("臺灣茶葉", "big5", '"Big5"'),
        ("売上①", "cp932", "Shift_JIS"),
        ("Продажи выросли", "cp1251", "windows-1251"),
        ("“Café” costs 3 €", "cp1252", "iso-8859-1"),
        ("华东增长", "utf-8", "iso-8859-1"),
        ("华东增长", "utf-16", "utf-8"),
        ("华东地区的销售额比去年增长了百分之九，利润也有所提高。", "gbk", "utf-8"),
        ("华东增长", "utf-8", "punycode"),
        ("华东增长", "utf-8", "no-such-charset"),
    ],
)
@pytest.mark.parametrize("kind", ["text/plain", "text/html"])
async def test_the_characters_are_right(read, text, codec, declared, kind):
    assert await read(Page(text.encode(codec), f"{kind}; charset={declared}")) == text


async def test_a_page_gives_its_words_and_then_the_links_among_them(read, site):
    page = """<meta charset="gbk"><style>p {}</style><nav><a href="/home">Home</a></nav>
    <p>See <A class=x HREF='files/2026.pdf?a=1&amp;b=2#top'>the <b>年报</b></A>, <a href="#n">a note</a>,
    <a href="mailto:a@news.test">write</a> or <a href=//other.test/>go on</a>.</p>"""
    text = await read(Page(page.encode("gbk"), "text/html"), "/news/page")
    assert text.startswith("See the 年报, a note") and "Home" not in text
    links = f"the 年报: {site.url}/news/files/2026.pdf?a=1&b=2\ngo on: http://other.test/"
    assert text.endswith(f"[Links on the page]\n{links}")


async def test_the_servers_charset_outranks_the_pages_own(read):
    assert await read(Page('<meta charset="big5">华东'.encode("gbk"), "text/html; charset=gbk")) == "华东"


@pytest.mark.parametrize("kind", ["application/octet-stream", "text/html; charset=gbk"])
async def test_a_document_is_read_whatever_type_it_is_sent_as(read, kind):
    workbook = openpyxl.Workbook()
    workbook.active.append(["华东", 1500])
    workbook.save(file := io.BytesIO())
    assert await read(Page(file.getvalue(), kind)) == document_text(file.getvalue(), ".xlsx").strip()


async def test_a_download_is_read_by_its_name(read):
    named = {"Content-Disposition": 'attachment; filename="Tea.HTM"'}
    assert await read(Page(b"<p>Tea <i>grew</i>.", "application/octet-stream", headers=named)) == "Tea grew."


async def test_a_picture_is_shown_to_the_model(data, site):
    Image.new("RGB", (8, 8), "red").save(file := io.BytesIO(), "PNG")
    site.pages["/chart"] = Page(file.getvalue(), "image/png")
    with ModelServer([fetch(f"{site.url}/chart"), "ok"]) as model:
        seeing = f'[providers.p]\nbase_url = "{model.url}"\nmodel = "{MODEL}"\nvision = true\n'
        configure(data, f"{seeing}[web]\n{LOOPBACK}")
        await begin(data, ALLOW)
    assert "data:image/jpeg;base64," in repr(model.requests[1].body)


async def test_a_compressed_page_is_unpacked(read):
    assert await read(Page(gzip.compress(b"Tea") + gzip.compress(b" grew."), headers=GZIP)) == "Tea grew."


@pytest.mark.parametrize(
    ("page", "told"),
    [
        (Page(status=403), "answered 403 Forbidden."),
        (Page(headers={"Content-Length": 31 * MB}), "limit of 30 MB"),
        (Page(lambda: repeat(b"<p>a" * 65536), "text/html"), "limit of 5 MB"),
        (Page(gzip.compress(b"a" * MB) * 5000, headers=GZIP), "limit of 30 MB"),
        (Page(gzip.compress(b"Tea grew.")[:-9], headers=GZIP), "cut short"),
        (Page(b"Tea", headers={"Content-Length": 100}), "without sending complete message body"),
        (Page(b"\x0b\x01", headers={"Content-Encoding": "br"}), "compressed with br"),
        (Page(b"\0\1\2\3", "application/octet-stream"), "cannot be read"),
        (Page(" \n"), "no text"),
        (redirect("/page"), "limit of 10 times"),
        (redirect("file:///notes.txt"), "redirects to an address that is refused"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_what_cannot_be_read_is_an_error_that_names_the_cause(read, page, told):
    result = await read(page)
    assert result.startswith("Error: ") and told in result and "UTF-8." not in result


async def test_a_server_that_never_finishes_is_left(read, site, monkeypatch):
    def endless():
        while not site.closing.wait(0.01):
            yield b"a"

    monkeypatch.setattr(fetching, "SECONDS", 0.2)
    assert "within the limit of 0.2 s" in await read(Page(endless))


async def test_a_cookie_lasts_through_redirects_and_stays_with_its_host(serve, data, site):
    configure(data)
    site.pages["/in"] = redirect("/next", **{"Set-Cookie": "seen=1"})
    site.pages["/next"] = redirect(f"{site.named('other.test')}/tea")
    await results(serve, data, fetch(f"{site.named('news.test')}/in"))
    assert [each.headers.get("cookie") for each in site.requests] == [None, "seen=1", None]


async def test_what_is_no_web_address_is_refused_before_any_look_up(serve, data, names):
    urls = [
        "news.test/tea",
        "ftp://news.test/",
        "http://",
        "http://a:b@news.test/",
        "http://news.test:99999/",
    ]
    urls += [
        "http://ne ws.test/",
        "http://news.test/\r\nX: y",
        "http://xn--/",
        f"http://news.test/{'a' * 8000}",
    ]
    assert all(each.startswith("Error: ") for each in await results(serve, data, fetch(*urls)))
    assert names.asked == []


async def test_a_name_that_leads_to_a_private_address_is_refused(serve, data, site):
    (result,) = await results(serve, data, fetch(f"{site.named('news.test')}/tea"))
    assert "leads to the private address 127.0.0.1, which [web] allow_hosts does not list" in result
    assert site.requests == []


@pytest.mark.parametrize(("listed", "reached"), [("news.test", True), ("*", False), ("*.test", False)])
async def test_only_a_whole_name_lists_a_private_host(serve, data, site, listed, reached):
    configure(data, f'[web]\nallow_hosts = ["{listed}"]')
    await results(serve, data, fetch(f"{site.named('news.test')}/tea"))
    assert bool(site.requests) == reached


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "other.test", "[::ffff:127.0.0.1]"])
async def test_a_redirect_to_a_private_address_is_refused(serve, data, site, name):
    with Site({"/go": redirect(f"{site.named(name)}/tea")}) as listed:
        configure(data, f'[web]\nallow_hosts = ["{listed.host}"]')
        (result,) = await results(serve, data, fetch(f"{listed.url}/go"))
    assert "allow_hosts does not list" in result and site.requests == []


async def test_it_connects_to_the_address_that_it_checked_and_verifies_the_name(serve, data, names, tls):
    configure(data)
    with Site({"/tea": "Tea."}, tls=tls) as secure:
        right, wrong = (f"{secure.named(name, 'https')}/tea" for name in ("news.test", "other.test"))
        got = await results(serve, data, fetch(right, wrong))
    assert got[0].endswith("Tea.") and "CERTIFICATE_VERIFY_FAILED" in got[1]
    assert [each.headers["host"] for each in secure.requests] == [f"news.test:{secure.server_port}"]
    assert sorted(names.asked) == ["news.test", "other.test"]


async def test_behind_a_proxy_only_the_proxy_needs_to_know_the_name(serve, data, tls, monkeypatch):
    with Site({"/tea": "Tea."}, tls=tls) as secure, Site() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        urls = (f"{secure.named(name, 'https')}/tea" for name in ("hidden.test", "news.test", "intranet"))
        public, private, local = await results(serve, data, fetch(*urls))
    assert public.endswith("Tea.") and "private address" in private and "No host named intranet" in local
    assert [each.target for each in proxy.requests] == [f"hidden.test:{secure.server_port}"]


async def test_no_proxy_is_honoured(serve, data, site, monkeypatch):
    configure(data)
    with Site({"/tea": "From the proxy."}) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.host)
        monkeypatch.setenv("NO_PROXY", "news.test")
        got = await results(
            serve, data, fetch(*(f"{site.named(n)}/tea" for n in ("news.test", "other.test")))
        )
    assert [each.split("\n\n")[1] for each in got] == ["Tea grew 9.2%.", "From the proxy."]
