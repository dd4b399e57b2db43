from concurrent.futures import ThreadPoolExecutor

import pytest

from squad_core.documents.materials import gather, preview, survey
from squad_core.documents.pdf.document import pdf_text
from squad_core.documents.reading import document_text
from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from tests.documents.documents import docx, paragraph, pdf


def text_of(data):
    return document_text(data, ".pdf")


def test_each_page_has_its_anchor_and_a_page_without_text_says_so():
    assert text_of(pdf(["One\nTwo", "", "Three"])) == (
        "[page 1]\nOne\nTwo\n\n[page 2]\n(This page is a picture, or blank. read_file shows it with page=2.)\n\n"
        "[page 3]\nThree\n"
    )


def test_a_preview_stops_at_the_first_text_or_when_it_is_told(tmp_path):
    assert "Three" not in pdf_text(pdf(["", "Two", "Three"]), first_only=True).text
    for name, pages in ("late.pdf", ["", "Two"]), ("scan.pdf", [""]):
        (tmp_path / name).write_bytes(pdf(pages))
    sources = survey([tmp_path])
    assert [each.text_path for each in preview(sources)] == ["late.pdf", ""]
    assert len(preview(sources, iter([False, True]).__next__)) == 1


def test_several_are_read_at_once():
    files = [pdf([f"{name} {page}" for page in range(1, 101)]) for name in "abc"]
    with ThreadPoolExecutor(3) as pool:
        for name, text in zip("abc", pool.map(text_of, files), strict=True):
            assert text.endswith(f"[page 100]\n{name} 100\n")


def test_the_limit_holds_for_the_text(monkeypatch):
    data = pdf(["Some words\n" * 60] * 3)
    monkeypatch.setattr(limits, "MATERIAL_BYTES", len(data))
    with pytest.raises(InvalidInput, match="Its text is larger than the limit"):
        text_of(data)


def test_documents_without_text_say_why_and_the_rest_go_on(tmp_path):
    files = {
        "cut.pdf": pdf(["a"])[:60],
        "locked.pdf": pdf(["a"], encrypted=True),
        "scan.pdf": pdf([""]),
        "text.DOCX": docx(paragraph("储能")),
    }
    (folder := tmp_path / "given").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    cut, locked, scan, word = gather(survey([folder]), tmp_path / "context")
    assert "damaged" in cut.problem
    assert "encrypted" in locked.problem
    assert "OCR" in scan.problem
    assert (tmp_path / "context/materials_text" / word.text_path).read_text() == "[page 1]\n储能\n"


def test_a_radical_that_stands_for_a_character_is_read_as_that_character():
    assert text_of(pdf(["AB"], font=b"/Encoding<</Differences[65/uni2F64/uni2F08]>>")) == "[page 1]\n用人\n"
