"""Turns a text file's new content into bytes of the encoding that the file has."""

import codecs

from squad_core.files import encodings
from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Encoding

_NARROWER = {Encoding.GBK: "gbk", Encoding.BIG5: "cp950"}
"""These are read with a codec that has more characters than the file's other readers may know."""


class TextFile:
    """`text` is exact: it has the file's line endings and its byte order mark."""

    def __init__(self, data: bytes, name: str) -> None:
        if not (encoding := encodings.encoding_in(lambda: [data])):
            raise InvalidInput(
                f"{name} {encodings.NOT_TEXT}, so read_file cannot show all of it. Writing it again"
                " would lose the rest. Leave it as it is, and say so."
            )
        self._data, self._name, self._encoding = data, name, encoding
        self._codec = _exact_codec(data, encoding)
        self.text = data.decode(self._codec)

    def holding(self, text: str) -> bytes:
        """The file with this text. Refused unless read_file would then show just that."""
        if self._encoding in (Encoding.UTF_8, Encoding.UTF_16):
            return text.encode(self._codec)
        added = sorted(each for each in set(text) - set(self.text) if not each.isascii())
        if lacking := "".join(each for each in added if not self._has(each)):
            raise self._refusal(f"which has no {lacking[:20]!r}")
        # Some characters have two spellings, of one length. Those around the change keep theirs.
        start = _common_start(self.text, text)
        end = _common_start(self.text[len(start) :][::-1], text[len(start) :][::-1])[::-1]
        try:
            data = (
                self._data[: len(start.encode(self._codec))]
                + text[len(start) : len(text) - len(end)].encode(self._codec)
                + self._data[len(self._data) - len(end.encode(self._codec)) :]
            )
        except UnicodeError:
            raise self._refusal("which cannot hold this text") from None
        read_as = encodings.encoding_in(lambda: [data]) if added else self._encoding
        if not read_as or data.decode(encodings.CODECS[read_as], "replace") != text:
            raise self._refusal("but with this text it would be taken for another encoding")
        return data

    def _has(self, character: str) -> bool:
        codec = _NARROWER.get(self._encoding, self._codec)
        return character.encode(codec, "replace").decode(self._codec, "replace") == character

    def _refusal(self, why: str) -> InvalidInput:
        return InvalidInput(
            f"{self._name} is in {self._encoding}, {why}. Nothing was changed."
            " Use other characters, or escapes in ASCII."
        )


def _common_start(one: str, other: str) -> str:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return one[: next(differences, len(other))]


def _exact_codec(data: bytes, encoding: Encoding) -> str:
    """One that neither drops nor adds a byte order mark."""
    if encoding is Encoding.UTF_16:
        return "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"
    return "utf-8" if encoding is Encoding.UTF_8 else encodings.CODECS[encoding]
