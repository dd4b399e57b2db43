"""Where a line of text may break, in English and in Chinese. Rich breaks only at spaces."""

import re
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells

_WIDE = "\u2e80-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff"
_OPENING = r"（《〈「『【〔［｛“‘(\[{"
_CLOSING = r"，。．、；：！？）》〉」』】〕］｝”’…—％～,.;:!?%)\]}"
_NARROW = f"(?:[^ {_WIDE}“‘]|(?<=\\w)[“‘](?![{_WIDE}]))+"
_WORD = re.compile(f"[{_OPENING}]*(?:[{_WIDE}]|{_NARROW}|[“‘])[{_CLOSING}]* *| +")
"""A Chinese character or a Latin word, with the punctuation that holds to it and the spaces after it."""


def breaks(text: str, width: int, fold: bool = True) -> list[int]:
    """The offsets at which one paragraph's lines start, after the first.

    Only spaces at a break pass `width`. A word that is wider than a line is cut, unless `fold` is off.
    """
    return list(_breaks(text, max(width, 2), fold))


def _breaks(text: str, width: int, fold: bool) -> Iterator[int]:
    used = 0
    for found in _WORD.finditer(text):
        word, at = found[0].rstrip(" "), found.start()
        size = cell_len(word)
        if used and used + size > width:
            yield at
            used = 0
        if fold and size > width:
            *whole, last = chop_cells(word, width)
            for piece in whole:
                yield (at := at + len(piece))
            size = cell_len(last)
        used += size + len(found[0]) - len(word)
