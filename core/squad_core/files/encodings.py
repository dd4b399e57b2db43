"""Plain text of any size: which encoding it is in, and its characters a piece at a time."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from squad_core.locales import join, phrase
from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Encoding

CODECS = {
    Encoding.UTF_8: "utf-8-sig",
    Encoding.UTF_16: "utf-16",
    Encoding.GBK: "gb18030",
    Encoding.BIG5: "big5hkscs",
    Encoding.SHIFT_JIS: "cp932",
    Encoding.EUC_KR: "cp949",
    Encoding.WINDOWS_1252: "cp1252",
}
WIDER_CODECS = {
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
"""What browsers read a page in, when it names one of these."""
NOT_TEXT = phrase("is not text in one encoding ({codecs})", codecs=join(", ", CODECS))
PIECE = 256 * 1024
_DETECTED = {**{codec: encoding for encoding, codec in CODECS.items()}, "utf-8": Encoding.UTF_8}
_SAMPLE_BYTES = 200_000
_LONG_ASCII = re.compile(rb"(?<=[\0-\x7f]{32})[\0-\x7f]+(?=[\0-\x7f]{32})")
_Content = Callable[[], Iterable[bytes]]


def encoding_in(content: _Content, *, whole: bool = True) -> Encoding | None:
    """The encoding, or None if binary, damaged or mixed. Content that is not `whole` may end inside a character."""
    if certain := unicode_in(content, whole=whole):
        return certain
    sample = _sample(content)
    if not sample or _is_mostly_utf_8(sample):
        return None
    import chardet

    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        include_encodings=_DETECTED,
        no_match_encoding=None,
        compat_names=False,
    )
    encoding = _DETECTED.get(found["encoding"] or "")
    return encoding if encoding and _fits(content, encoding, whole) else None


def unicode_in(content: _Content, *, whole: bool = True) -> Encoding | None:
    return next((each for each in (Encoding.UTF_8, Encoding.UTF_16) if _fits(content, each, whole)), None)


def _fits(content: _Content, encoding: Encoding, whole: bool) -> bool:
    decoder = codecs.getincrementaldecoder(CODECS[encoding])()
    try:
        if any("\0" in decoder.decode(piece) for piece in content()):
            return False
        decoder.decode(b"", whole)
    except UnicodeError:
        return False
    return True


def _sample(content: _Content) -> bytes:
    """The first words that are not ASCII. Among lines of code, chardet takes most text for Windows-1252."""
    start, cut = b"", False
    for piece in content():
        if b"\0" in piece:
            # It is binary.
            return b""
        start += _LONG_ASCII.sub(b"", piece)
        if cut := len(start) > _SAMPLE_BYTES:
            break
    words = [word for word in re.findall(rb"\S+\s?", start) if not word.isascii()]
    # The last word of what was cut may end inside a character.
    return b"".join(words[:-1] if cut and len(words) > 1 else words)


def _is_mostly_utf_8(sample: bytes) -> bool:
    """UTF-8 with some stray bytes also fits Windows-1252, which would garble all of its sound characters."""
    runs = re.findall(rb"[\x80-\xff]+", sample)
    sound = sum(len(run) for run in runs if run.decode(errors="ignore").encode() == run)
    return 2 * sound > sum(map(len, runs))


def encoding_of(path: Path, *, whole: bool = True) -> Encoding:
    """Detects a file's encoding from all of it, since a long export may be ASCII up to its last line."""

    def content() -> Iterator[bytes]:
        with open(path, "rb") as file:
            yield from iter(partial(file.read, PIECE), b"")

    if encoding := encoding_in(content, whole=whole):
        return encoding
    raise InvalidInput(phrase("It {not_text}. Save it as UTF-8.", not_text=NOT_TEXT))


def pieces(path: Path, encoding: Encoding) -> Iterator[str]:
    """The file's text in pieces, with plain newlines and no byte order mark."""
    with open(path, encoding=CODECS[encoding]) as file:
        yield file.read(PIECE).removeprefix("\ufeff")
        yield from iter(partial(file.read, PIECE), "")
