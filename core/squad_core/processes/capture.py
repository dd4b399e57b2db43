"""Keeps the start and the end of a program's output, however long it grows."""

from collections.abc import Callable

_MARGIN = 16_384
"""Kept beyond each cut until secrets are hidden, since a part of one would not be recognised."""


class Capture:
    """A sink. The end gets the larger share, since that is where tools sum up."""

    def __init__(self, size: int, hide: Callable[[str], str] = str) -> None:
        self._head_size, self._tail_size = size // 3, size - size // 3
        self._hide = hide
        self._head = self._tail = b""
        self._total = 0

    def __call__(self, piece: bytes) -> None:
        room = self._head_size + _MARGIN - len(self._head)
        self._head += piece[:room]
        self._tail = (self._tail + piece[room:])[-self._tail_size - _MARGIN :]
        self._total += len(piece)

    def text(self) -> str:
        dropped = self._total - len(self._head) - len(self._tail)
        parts = (self._head, self._tail) if dropped else (self._head + self._tail,)
        kept = b"".join(
            self._hide(each.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            for each in parts
        )
        head, rest = kept[: self._head_size], kept[self._head_size :]
        tail = rest[-self._tail_size :]
        missing = dropped + len(rest) - len(tail)
        gap = f"\n[… {missing:,} bytes left out …]\n" if missing else ""
        return (head + gap.encode() + tail).decode(errors="replace")
