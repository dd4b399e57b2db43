"""Keeps the start and the end of a program's output, however long it grows."""


class Capture:
    """A sink. The end gets the larger share, since that is where tools sum up."""

    def __init__(self, size: int) -> None:
        self._head_size, self._tail_size = size // 3, size - size // 3
        self._head = self._tail = b""
        self._total = 0

    def __call__(self, piece: bytes) -> None:
        room = self._head_size - len(self._head)
        self._head += piece[:room]
        self._tail = (self._tail + piece[room:])[-self._tail_size :]
        self._total += len(piece)

    def text(self) -> str:
        missing = self._total - len(self._head) - len(self._tail)
        gap = f"\n[… {missing:,} bytes left out …]\n" if missing else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")
