from email.message import EmailMessage

import pytest

from squad_core.documents.reading import document_text
from squad_core.documents.web_pages import page_text
from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from tests.documents.documents import zipped


def test_a_page_gives_its_words_without_styles_scripts_or_menus():
    page = """<title>News</title><style>p { color: red }</style><script>track()</script><nav>Home</nav>
        <div class="top-menu"><a href="/">Shop</a> <a href="/">Help</a></div><!-- draft -->
        <form><header><h1>Sales</h1></header><p>They <b>grew</b> <a href="/x">9.2%</a> to 10<sup>6</sup>, a_b * c.
        <span style="display: none">0001</span></form><footer>Unaudited figures.</footer>"""
    assert (
        page_text(page)
        == "Title: News\n\n# Sales\n\nThey grew 9.2% to 10^6, a_b * c.\n\nUnaudited figures.\n"
    )


def test_cells_stay_in_their_columns_beside_spans_and_inside_a_layout_table():
    table = """<table><caption>Stock</caption><tr><th>Region<th colspan=2>Count
        <tr><td rowspan=2>East<td>1<td>2<br>3<tr><td><td>4</table>"""
    text = "Stock\n| Region | Count | |\n| East | 1 | 2 / 3 |\n| | | 4 |\n"
    assert page_text(table) == text
    assert page_text(f"<table><tr><td>Intro<td>{table}</table>") == f"Intro\n\n{text}"


@pytest.mark.parametrize(
    "page",
    [
        "<font>a " * 2000 + "<p>The end",
        "<html><body>a</body></html><p>The end",
        "<head><title>a</title><p>The end",
    ],
    ids=["tags never closed", "text after the end", "no body"],
)
def test_a_careless_page_loses_nothing(page):
    assert document_text(page.encode(), ".htm").endswith("The end\n")


@pytest.mark.parametrize(
    ("words", "declared", "codec"),
    [
        ("朱镕基", "gb2312", "gbk"),
        ("Выручка", "windows-1251", "cp1251"),
        ("销售额增长", "gb2312", "utf-8"),
        ("销售额增长", "utf-8", "gbk"),
        ("销售额增长", "utf-8", "utf-16"),
        ("“café” €5", "iso-8859-1", "cp1252"),
        ("café", "base64", "cp1252"),
    ],
)
def test_a_page_is_read_in_its_encoding_whatever_it_declares(words, declared, codec):
    assert document_text(f'<meta charset="{declared}"><p>{words}'.encode(codec), ".HTML") == f"{words}\n"


def test_a_page_saved_as_a_single_file_is_read():
    (message := EmailMessage()).set_content("<p>销售额增长", "html", charset="gbk", cte="quoted-printable")
    message.add_related(b"\x89PNG", "image", "png")
    assert document_text(bytes(message), ".mhtml") == "销售额增长\n"


def test_an_epub_gives_its_chapters_in_reading_order():
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="in/book.opf"/></container>',
        "in/book.opf": """<package><title>Ledger</title><item id="a" href="a.xhtml"/><item id="b" href="b%201.xhtml"/>
            <itemref idref="b"/><itemref idref="a"/></package>""",
        "in/a.xhtml": "<html><head><title/></head><body><p>Café</p></body></html>",
        "in/b 1.xhtml": "<h1>第一章</h1>",
    }
    assert document_text(zipped(book), ".epub") == "Title: Ledger\n\n# 第一章\n\nCafé\n"
    book["META-INF/encryption.xml"] = '<encryption><CipherReference URI="in/a.xhtml"/></encryption>'
    with pytest.raises(InvalidInput, match="protected"):
        document_text(zipped(book), ".epub")


def test_a_page_with_no_words_or_too_many_tags_says_so(monkeypatch):
    with pytest.raises(InvalidInput, match="If scripts fill it in"):
        page_text("<title>App</title><div id=root></div><script>start()</script>")
    monkeypatch.setattr(limits, "PAGE_TAGS", 2)
    with pytest.raises(InvalidInput, match="over 2 tags"):
        page_text("<p>a<p>b<p>c")


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ('<strike>9</strike>8 <b style="text-decoration: line-through">7 </b>6', "~~9~~8 ~~7~~ 6"),
        ("<math><mfrac><mn>1</mn><msup><mn>10</mn><mn>6</mn></msup></mfrac></math>", "(1)/(10^(6))"),
        ('<span><math><msqrt><mn>2</mn></msqrt></math></span><span class="katex-html">2</span>', "√(2)"),
        ("<h3><button>Refunds?</button></h3>No.<button>Buy</button>", "### Refunds?\n\nNo."),
        ('<button aria-expanded="false">Refunds?</button><p>No.', "Refunds?\n\nNo."),
    ],
)
def test_struck_words_formulas_and_folded_questions_keep_their_meaning(page, text):
    assert page_text(page) == f"{text}\n"
