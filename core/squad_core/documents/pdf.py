"""The text of a PDF, page by page."""

import json
import subprocess
import sys
import tempfile
import unicodedata

from squad_core.documents import anchor, pdf_process
from squad_core.documents.pdf_process import Exit
from squad_core.model import limits
from squad_core.model.errors import InvalidInput

_DAMAGED = "It is damaged, or not a PDF. Save or download it again."
_MARKS = {0: None, ord("\r"): None, 0x02: "-", 0xFFFE: "-"}
"""PDFium writes the last two for a hyphen that ends a line."""
_LOOK_ALIKES = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in (*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFB07))
}
"""Radicals and ligatures, which many fonts give for ordinary characters, and which no search would find."""


def pdf_text(data: bytes, first_only: bool = False) -> str:
    """The text of a PDF, with page anchors. `first_only` stops at the first page that has any."""
    pages = [
        page and page.translate(_MARKS).translate(_LOOK_ALIKES).strip() for page in _pages(data, first_only)
    ]
    if all(page is None for page in pages):
        raise InvalidInput(_DAMAGED)
    if not any(pages):
        raise InvalidInput("Its pages hold no text: it is a scan, or blank. Run it through OCR first.")
    missing = {
        None: "(This page cannot be read.)",
        "": "(This page holds no text: it is a picture, or blank.)",
    }
    return "\n".join(f"{anchor(number)}\n{missing.get(page, page)}\n" for number, page in enumerate(pages, 1))


def _pages(data: bytes, first_only: bool) -> list[str | None]:
    """PDFium is not safe in threads, and a bad file can crash it, so each file gets a process."""
    arguments = [str(limits.MATERIAL_BYTES), *["first"] * first_only]
    command = [sys.executable, "-P", pdf_process.__file__, *arguments]
    with tempfile.TemporaryFile() as lines:
        ended = subprocess.run(command, input=data, stdout=lines, stderr=subprocess.PIPE, check=False)
        lines.seek(0)
        match ended.returncode:
            case Exit.READ:
                return [json.loads(line) for line in lines]
            case Exit.DAMAGED:
                raise InvalidInput(_DAMAGED)
            case Exit.ENCRYPTED:
                raise InvalidInput("It is encrypted. Save a copy with no password.")
            case Exit.TOO_LARGE:
                raise InvalidInput(
                    f"Unpacked, it is larger than the limit of {limits.MATERIAL_BYTES // limits.MB} MB. Split it."
                )
            case signal if signal < 0:
                raise InvalidInput(
                    f"It is damaged, or needs over {pdf_process.MEMORY_BYTES // limits.MB} MB of memory or"
                    f" {pdf_process.SECONDS} s to unpack. Split it, or save it again."
                )
    cause = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
    raise InvalidInput(f"The PDF reader failed ({cause}). Save it as text, or reinstall pypdfium2.")
