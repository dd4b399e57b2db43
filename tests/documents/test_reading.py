from squad_core.documents.reading import document_text
from tests.documents.documents import pdf


def test_bytes_are_read_by_their_suffix():
    assert document_text(pdf(["One"]), ".PDF") == "[page 1]\nOne\n"
    assert document_text("市场\r\n".encode("utf-16"), "") == "市场\n"
