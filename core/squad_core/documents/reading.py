"""The text of a file's bytes, by the file's suffix."""

from collections.abc import Callable

from squad_core.documents.docx.archive import docx_text
from squad_core.documents.pdf import pdf_text
from squad_core.files.user_files import check_size, decode
from squad_core.model import limits

EXTRACTORS: dict[str, Callable[[bytes], str]] = {".docx": docx_text, ".docm": docx_text, ".pdf": pdf_text}
"""By suffix; any other file is read as plain text. An extractor raises InvalidInput to say why it cannot."""


def document_text(data: bytes, suffix: str) -> str:
    """The text that a material with these bytes and this suffix, such as ".pdf", would give.

    It blocks. If there is no text, InvalidInput says why, in a sentence that starts with "It".
    """
    check_size(len(data), limits.MATERIAL_BYTES, "It")
    extractor = EXTRACTORS.get(suffix.lower())
    return extractor(data) if extractor else decode(data, "It").text
