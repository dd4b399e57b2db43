"""The kinds of file that a deliverable is exported as."""

from pathlib import PurePath
from typing import NamedTuple

from squad_core.locales import phrase
from squad_core.model.contract import LooseEnum
from squad_core.model.errors import InvalidInput

_OTHER_DOCUMENTS = {
    ".doc",
    ".docm",
    ".odt",
    ".rtf",
    ".wps",
    ".ppt",
    ".pptx",
    ".xls",
    ".xlsx",
    ".epub",
    ".md",
    ".txt",
}


class DocumentFormat(LooseEnum):
    """Each value is the ending of such a file's name."""

    WORD = "docx"
    PDF = "pdf"
    HTML = "html"


MEDIA_TYPES = {
    DocumentFormat.WORD: "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    DocumentFormat.PDF: "application/pdf",
    DocumentFormat.HTML: "text/html",
}


class Document(NamedTuple):
    """A deliverable, set as one file."""

    name: str
    """A name for the file, after the title."""
    content: bytes
    warnings: tuple[str, ...]
    """What was left out, and what else the sender should know."""


def format_of(path: PurePath) -> DocumentFormat | None:
    """By the ending, in any letter case. None for a folder. Raises if a document of another kind is clearly meant."""
    _, dot, ending = path.name.lower().rpartition(".")
    if dot + ending in _OTHER_DOCUMENTS:
        raise InvalidInput(
            phrase(
                "A .{ending} file cannot be exported. End the name in .docx, .pdf or .html, or name a folder.",
                ending=ending,
            )
        )
    return {f".{each}": each for each in DocumentFormat}.get(
        ".html" if dot + ending == ".htm" else dot + ending
    )
