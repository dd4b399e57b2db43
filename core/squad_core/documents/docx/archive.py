"""The text of a Word file: finds its parts, within the limit on their unpacked size."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from xml.parsers import expat

from squad_core.documents.docx.extraction import WordText, local, local_values
from squad_core.documents.docx.numbering import Lists
from squad_core.files.user_files import check_size
from squad_core.model import limits
from squad_core.model.errors import InvalidInput

_DAMAGED = "It is damaged, or not a Word file. Open it in Word and save it as docx."
_FAULTS = zipfile.BadZipFile, zlib.error, expat.ExpatError, LookupError, ValueError, EOFError, RuntimeError
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
_PIECE = 32 * 1024
"""Parsed at a time, so that other threads get their turn."""


def docx_text(data: bytes) -> str:
    if data.startswith(_COMPOUND_FILE):
        raise InvalidInput("It is encrypted, or in the old doc format. Save it as docx with no password.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # zipfile never gives more of a part than the size that the archive states for it.
            unpacked = sum(part.file_size for part in archive.infolist())
            check_size(unpacked, limits.MATERIAL_BYTES, "Unpacked, it")
            main = _related(archive, "")["officeDocument"]
            related = _related(archive, main)
            text = WordText(_lists(archive, related))
            for part in (main, *(related[kind] for kind in ("footnotes", "endnotes") if kind in related)):
                _parse(archive, part, text.start, text.end, text.characters)
    except _FAULTS as error:
        raise InvalidInput(_DAMAGED) from error
    if not (whole := text.whole()):
        raise InvalidInput("It holds no text. If its pages are pictures, run them through OCR first.")
    return whole


def _lists(archive: zipfile.ZipFile, related: dict[str, str]) -> Lists:
    """A file whose numbering cannot be read still has its text."""

    def learn(take: Callable[[str, dict[str, str]], None], name: str, attributes: dict[str, str]) -> None:
        take(local(name), local_values(attributes))

    lists = Lists()
    with suppress(LookupError, ValueError, expat.ExpatError):
        _parse(archive, related["numbering"], partial(learn, lists.learn_numbering))
        if "styles" in related:
            _parse(archive, related["styles"], partial(learn, lists.learn_style))
        return lists
    return Lists()


def _related(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The parts that this one refers to, by kind. Strict files spell only the start of a kind differently."""
    folder, name = posixpath.split(part)
    found: dict[str, str] = {}

    def note(_: str, attributes: dict[str, str]) -> None:
        if "Target" in attributes:
            target = posixpath.normpath(posixpath.join(folder, attributes["Target"]))
            found[posixpath.basename(attributes["Type"])] = target.lstrip("/")

    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) in archive.namelist():
        _parse(archive, listing, note)
    return found


def _parse(
    archive: zipfile.ZipFile,
    part: str,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None] | None = None,
    characters: Callable[[str], None] | None = None,
) -> None:
    def refuse(*_: object) -> None:
        """No Word file has a document type, whose entities could grow past any limit."""
        raise InvalidInput(_DAMAGED)

    if archive.getinfo(part).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInput(_DAMAGED)
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    with archive.open(part) as file:
        while piece := file.read(_PIECE):
            parser.Parse(piece)
    parser.Parse(b"", True)
