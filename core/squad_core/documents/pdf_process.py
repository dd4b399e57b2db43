"""A program: reads a PDF on its input, and writes each page's text as a line of JSON (null if unreadable).

It is run by its path and imports nothing of the package, so that it starts quickly.
"""

import json
import resource
import sys
from contextlib import closing, suppress
from enum import IntEnum

MEMORY_BYTES = 1024**3
SECONDS = 120


class Exit(IntEnum):
    READ = 0
    DAMAGED = 10
    ENCRYPTED = 11
    TOO_LARGE = 12


def main(limit: int, first_only: bool) -> Exit:
    import pypdfium2 as pdfium  # type: ignore[import-untyped]

    # The limit on time also ends a reader whose parent was killed. Some systems allow no limit on memory.
    for kind, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, SECONDS),
        (resource.RLIMIT_AS, MEMORY_BYTES),
    ):
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
    try:
        document = pdfium.PdfDocument(sys.stdin.buffer.read())
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        return Exit.ENCRYPTED if locked else Exit.DAMAGED
    for number in range(len(document)):
        try:
            with closing(document[number]) as page:
                text = page.get_textpage().get_text_range()
        except pdfium.PdfiumError:
            text = None
        line = json.dumps(text, ensure_ascii=False).encode(errors="replace") + b"\n"
        if (limit := limit - len(line)) < 0:
            return Exit.TOO_LARGE
        sys.stdout.buffer.write(line)
        if first_only and text and text.strip():
            break
    return Exit.READ


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), "first" in sys.argv[2:]))
