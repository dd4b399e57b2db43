import io
import zipfile

import pytest

from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from squad_core.workspace.extraction.docx import docx_text
from tests.workspace.extraction.documents import STRICT, TRANSITIONAL, docx, table
from tests.workspace.extraction.documents import paragraph as p

BREAK = '<w:br w:type="page"/>'
RENDERED = "<w:lastRenderedPageBreak/>"


@pytest.mark.parametrize("namespace", [TRANSITIONAL, STRICT])
def test_paragraphs_and_nested_tables_come_in_order(namespace):
    inner = p("前") + table([p("x"), p("y")]) + p("后")
    wide = '<w:tcPr><w:gridSpan w:val="2"/></w:tcPr>' + p("wide")
    body = p("Above") + table([p("a"), inner], [wide]) + p("Be", "low", "<w:tab/>", "it")
    assert docx_text(docx(body, namespace=namespace)) == (
        "[page 1]\nAbove\n\n| a | 前 / ¦ x ¦ y ¦ / 后 |\n| wide | |\n\nBelow\tit\n"
    )


def test_a_text_box_is_read_once():
    box = f"<w:txbxContent>{p('Boxed')}</w:txbxContent>"
    both = f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    assert docx_text(docx(p("Before", both, both))) == "[page 1]\nBefore\nBoxed\n\nBoxed\n"


def test_footnotes_are_numbered_as_they_are_cited():
    notes = f'<w:footnote w:id="0">{p("rule")}</w:footnote><w:footnote w:id="7">{p("Source.")}</w:footnote>'
    text = docx_text(docx(p("Claim", '<w:footnoteReference w:id="7"/>'), notes))
    assert text == "[page 1]\nClaim[^1]\n\n[notes]\n[^1]: Source.\n"


def test_tracked_changes_are_accepted_and_field_codes_left_out():
    old = "<w:del><w:delText>10</w:delText></w:del><w:moveFrom><w:t>moved</w:t></w:moveFrom>"
    body = p("Pay ", old, "<w:ins><w:t>20</w:t></w:ins>", "<w:instrText>PAGEREF</w:instrText>")
    assert docx_text(docx(body)) == "[page 1]\nPay 20\n"


@pytest.mark.parametrize(
    "body",
    [
        p("one", RENDERED, "two"),
        p("one", BREAK, "two"),
        p("one") + p(BREAK) + p(RENDERED, "two"),
        p("one") + p(RENDERED, "two", properties="<w:pageBreakBefore/>"),
        p("one", properties="<w:sectPr/>") + p(RENDERED, "two") + "<w:sectPr/>",
        p("one", properties="<w:sectPr/>") + p("two") + "<w:sectPr/>",
    ],
)
def test_each_page_break_counts_once(body):
    assert docx_text(docx(body)) == "[page 1]\none\n\n[page 2]\ntwo\n"


def test_a_continuous_section_stays_on_its_page():
    body = p("one", properties="<w:sectPr/>") + p("two") + '<w:sectPr><w:type w:val="continuous"/></w:sectPr>'
    assert docx_text(docx(body)) == "[page 1]\none\ntwo\n"


def test_a_break_marked_in_every_cell_of_a_row_counts_once():
    body = table([p("a"), p("b")], [p(RENDERED, "c"), p(RENDERED, "d")])
    assert docx_text(docx(body)) == "[page 1]\n| a | b |\n\n[page 2]\n| c | d |\n"


def test_the_limit_holds_for_the_unpacked_size(monkeypatch):
    monkeypatch.setattr(limits, "MATERIAL_BYTES", limits.MB)
    with pytest.raises(InvalidInput, match="Unpacked, it is larger than the limit of 1 MB"):
        docx_text(docx(p("a" * limits.MB)))


def other_archive():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "a")
    return file.getvalue()


UNREADABLE = {
    "cut": (docx(p("a"))[:-40], "damaged"),
    "another archive": (other_archive(), "not a Word file"),
    "broken XML": (docx("<w:p>"), "damaged"),
    "entities": (docx(p("&a;"), prolog='<!DOCTYPE d [<!ENTITY a "a">]>'), "damaged"),
    "deep": (docx("<w:p>" * 600 + "</w:p>" * 600), "nested"),
    "encrypted": (bytes.fromhex("d0cf11e0a1b11ae1"), "encrypted"),
    "blank": (docx(p(BREAK)), "no text"),
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_a_file_without_text_says_why(kind):
    data, why = UNREADABLE[kind]
    with pytest.raises(InvalidInput, match=why):
        docx_text(data)
