"""Opens a text file in its own encoding, and cuts long results into pages."""

import io
from collections.abc import Iterable, Iterator
from functools import partial

from squad_core.files import encodings
from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Encoding


def as_text(file: io.FileIO) -> io.TextIOWrapper:
    """With plain newlines. Closing the result closes `file`."""

    def content() -> Iterator[bytes]:
        file.seek(0)
        return iter(partial(file.read, encodings.PIECE), b"")

    # All of the file decides, as it does for edit_file, so that both see the same characters.
    encoding = encodings.encoding_in(content) or Encoding.UTF_8
    file.seek(0)
    return io.TextIOWrapper(file, encoding=encodings.CODECS[encoding], errors="replace")


def numbered(number: int, line: str) -> str:
    return f"{number}\t{line}\n"


def page(pieces: Iterable[str], offset: int, size: int) -> tuple[str, bool]:
    """The page at a character's offset, and whether more follows. It takes no more of `pieces` than it needs."""
    text, seen = "", 0
    for piece in pieces:
        text += piece[max(0, offset - seen) :]
        seen += len(piece)
        if len(text) > size:
            break
    if seen and not text:
        raise InvalidInput(f"The offset {offset} is past the end, which is at {seen}.")
    if more := len(text) > size:
        end = text.rfind("\n", size // 2, size) + 1 or size
        text = f"{text[:end]}\n[There is more. Call again with offset={offset + end}.]"
    # A file's name need not be UTF-8, and the conversation must be.
    return text.encode(errors="replace").decode(), more
