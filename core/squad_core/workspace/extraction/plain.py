"""Plain text of any size, a piece at a time, in the encodings that `userfiles.decode` reads."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Encoding

_CODECS = {Encoding.UTF_8: "utf-8", Encoding.UTF_16: "utf-16", Encoding.GBK: "gb18030"}
_PIECE = 256 * 1024


def encoding_of(path: Path) -> Encoding:
    """The whole file decides, since a long export may be ASCII up to its last line."""
    for encoding in _CODECS:
        with suppress(UnicodeError):
            if not any("\0" in piece for piece in pieces(path, encoding)):
                return encoding
    raise InvalidInput("It is not text in UTF-8, UTF-16 or GBK. Save it as UTF-8.")


def pieces(path: Path, encoding: Encoding) -> Iterator[str]:
    """With plain newlines and no byte order mark."""
    with open(path, encoding=_CODECS[encoding]) as file:
        yield file.read(_PIECE).removeprefix("\ufeff")
        while piece := file.read(_PIECE):
            yield piece
