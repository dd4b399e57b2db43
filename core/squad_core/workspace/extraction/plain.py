"""Plain text of any size, a piece at a time, in the encodings that `userfiles.decode` reads."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Encoding

CODECS = {Encoding.UTF_8: "utf-8-sig", Encoding.UTF_16: "utf-16", Encoding.GBK: "gb18030"}
_PIECE = 256 * 1024


def encoding_in(content: Callable[[], Iterable[bytes]], *, whole: bool = True) -> Encoding | None:
    """The first that fits. Content that is not `whole` may end in the middle of a character."""
    for encoding, codec in CODECS.items():
        decoder = codecs.getincrementaldecoder(codec)()
        with suppress(UnicodeError):
            if not any("\0" in decoder.decode(piece) for piece in content()):
                decoder.decode(b"", whole)
                return encoding
    return None


def encoding_of(path: Path, *, whole: bool = True) -> Encoding:
    """All of the file decides, since a long export may be ASCII up to its last line."""

    def content() -> Iterator[bytes]:
        with open(path, "rb") as file:
            yield from iter(partial(file.read, _PIECE), b"")

    if encoding := encoding_in(content, whole=whole):
        return encoding
    raise InvalidInput("It is not text in UTF-8, UTF-16 or GBK. Save it as UTF-8.")


def pieces(path: Path, encoding: Encoding) -> Iterator[str]:
    """With plain newlines and no byte order mark."""
    with open(path, encoding=CODECS[encoding]) as file:
        yield file.read(_PIECE).removeprefix("\ufeff")
        yield from iter(partial(file.read, _PIECE), "")
