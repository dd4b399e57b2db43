import pytest

from squad_core.documents.reader_process import Kind
from squad_core.documents.reading import Reader, document_text
from squad_core.model.errors import InvalidInput
from tests.documents.documents import pdf


def test_bytes_are_read_by_their_suffix():
    assert document_text(pdf(["One"]), ".PDF") == "[page 1]\nOne\n"
    assert document_text("市场\r\n".encode("utf-16"), "") == "市场\n"


def test_a_reader_that_dies_costs_only_the_file_that_it_was_reading():
    with Reader() as reader:
        assert reader.read(Kind.PDF, pdf(["One"])).contents == "1 page"
        reader._child[0].kill()
        with pytest.raises(InvalidInput, match="damaged, or needs over"):
            reader.read(Kind.PDF, pdf(["Two"]))
        assert "Three" in reader.read(Kind.PDF, pdf(["Three"])).text


@pytest.mark.parametrize(
    ("data", "suffix", "why"),
    [
        (b"\x89PNG\r\n\x1a\n\0", "", "a model that can see"),
        (b"\0\0\0\x18ftypheic", ".heic", "Save it as JPEG"),
        (b"ID3\0", ".mp3", "its format is not read"),
        (bytes.fromhex("d0cf11e0a1b11ae1"), ".ppt", "Save it as pptx"),
    ],
)
def test_a_file_that_is_not_text_is_never_told_to_be_saved_as_utf_8(data, suffix, why):
    with pytest.raises(InvalidInput, match=why):
        document_text(data, suffix)
