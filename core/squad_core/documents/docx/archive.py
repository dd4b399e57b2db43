"""The text of a Word file, from its body, its notes and its comments."""

import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from xml.parsers import expat

from squad_core.documents.docx.extraction import WordText, local, local_values
from squad_core.documents.docx.numbering import Lists
from squad_core.documents.parts import COMPOUND_FILE, Parts
from squad_core.locales import phrase
from squad_core.model import limits
from squad_core.model.errors import InvalidInput

_DAMAGED = phrase("It is damaged, or not a Word file. Open it in Word and save it as docx.")
_FAULTS = zipfile.BadZipFile, zlib.error, expat.ExpatError, LookupError, ValueError, EOFError, RuntimeError


def docx_text(data: bytes) -> str:
    if data.startswith(COMPOUND_FILE):
        raise InvalidInput(
            phrase("It is encrypted, or in the old doc format. Save it as docx with no password.")
        )
    try:
        parts = Parts(data, limits.MATERIAL_BYTES)
        main = parts.related("")["officeDocument"]
        related = parts.related(main)
        text = WordText(_lists(parts, related))
        notes = (related[kind] for kind in ("footnotes", "endnotes", "comments") if kind in related)
        for part in (main, *notes):
            parts.parse(part, text.start, text.end, text.characters)
    except _FAULTS as error:
        raise InvalidInput(_DAMAGED) from error
    if not (whole := text.whole()):
        raise InvalidInput(phrase("It holds no text. If its pages are pictures, save it as PDF."))
    return whole


def _lists(parts: Parts, related: dict[str, str]) -> Lists:
    """A file whose numbering cannot be read still has its text."""

    def learn(take: Callable[[str, dict[str, str]], None], name: str, attributes: dict[str, str]) -> None:
        take(local(name), local_values(attributes))

    lists = Lists()
    with suppress(LookupError, ValueError, expat.ExpatError):
        parts.parse(related["numbering"], partial(learn, lists.learn_numbering))
        if "styles" in related:
            parts.parse(related["styles"], partial(learn, lists.learn_style))
        return lists
    return Lists()
