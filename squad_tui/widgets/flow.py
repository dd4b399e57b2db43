"""Items of any height, wrapped only when they come near the screen."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from textual.content import Content

_LINES_AT_ONCE = 180


class Flow:
    """A list of items that are laid out on demand.

    An item's height is a guess until `settle` has been near it. `text` is an item as it is copied.
    """

    def __init__(
        self,
        count: int,
        item: Callable[[int], Sequence[Content]],
        text: Callable[[int], str] | None = None,
        guess: int = 3,
    ) -> None:
        self.count, self._item = count, item
        self._made: dict[int, Sequence[Content]] = {}
        self.text = text or (lambda index: "\n".join(line.plain.rstrip() for line in self.item(index)))
        few = count * guess <= _LINES_AT_ONCE
        self._heights = [len(self.item(index)) for index in range(count)] if few else [guess] * count
        self._starts = [0, *accumulate(self._heights)]

    @classmethod
    def of(cls, items: Sequence[Sequence[Content]]) -> "Flow":
        return cls(len(items), items.__getitem__)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, line: int) -> Content:
        index, offset = self.locate(line)
        lines = self.item(index)
        return lines[offset] if offset < len(lines) else Content()

    def item(self, index: int) -> Sequence[Content]:
        if index not in self._made:
            self._made[index] = self._item(index)
        return self._made[index]

    def wrapped(self, index: int) -> bool:
        return index in self._made

    def locate(self, line: int) -> tuple[int, int]:
        """The item that a line is in, and how far into it."""
        index = max(min(bisect_right(self._starts, line), self.count) - 1, 0)
        return index, line - self._starts[index]

    def start(self, index: int) -> int:
        return self._starts[min(index, self.count)]

    def settle(self, index: int, room: int) -> None:
        """Makes the heights exact for two screens on each side of an item."""
        changed = False
        for nearby in range(min(index, self.count - 1), -1, -1), range(index + 1, self.count):
            left = 2 * room
            for each in nearby:
                height = len(self.item(each))
                changed |= height != self._heights[each]
                self._heights[each] = height
                if (left := left - height * (each != index)) <= 0:
                    break
        if changed:
            self._starts = [0, *accumulate(self._heights)]
