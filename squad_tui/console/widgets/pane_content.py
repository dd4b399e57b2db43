"""What a pane hands to the view that draws it: its lines, made at once or as they near the screen."""

import logging
from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from textual.content import Content

from squad_core.locales import tr
from squad_tui.console.widgets.text import safe, wrap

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


BLANK = Content()


@dataclass(frozen=True)
class Drawn:
    """Lines that are made only when they come on screen."""

    count: int
    line: Callable[[int], Content]
    text: Callable[[int], str] | None = None
    """A line's words, for search and copy, where they come cheaper than the line."""

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Content:
        return self.line(index)


@dataclass(frozen=True)
class Sheet:
    """What a pane drew: its lines, its head and foot, and how they behave."""

    lines: Sequence[Content] | Drawn | Flow = ()
    head: Sequence[Content] = ()
    """Stays on top while the lines scroll."""
    keys: Sequence[str | None] = ()
    """Gives the sheet a cursor: what each item stands for, or None where the cursor does not stop."""
    item_height: int = 1
    subject: Content = field(default_factory=Content)
    """Follows the pane's name in its border."""
    note: Content = field(default_factory=Content)
    """At the right end of that border."""
    topic: Hashable = None
    """Each topic has its own scroll position."""
    follows: bool = False
    """It grows at its end, and the view stays there until the operator scrolls up."""
    again_s: float | None = None
    """It changes with time alone, and wants to be drawn again this soon."""
    centered: bool = False
    foot: Sequence[Content] = ()
    """Stays at the bottom."""
    path: str = ""
    """The file behind it."""
    source: Callable[[], str] | None = None
    """The text behind it, as it was before it was wrapped."""
    listens: bool = False
    """The operator can speak in it."""

    def item_at(self, line: int) -> int:
        return self.lines.locate(line)[0] if isinstance(self.lines, Flow) else line // self.item_height

    def start(self, item: int) -> int:
        return self.lines.start(item) if isinstance(self.lines, Flow) else item * self.item_height

    def text(self, item: int | None) -> str:
        """The text of one item, or of the whole sheet."""
        lines = self.lines
        if item is None and self.source:
            return self.source()
        if isinstance(lines, Flow):
            return "\n".join(map(lines.text, range(lines.count) if item is None else [item])).strip("\n")
        span = range(len(lines)) if item is None else range(self.start(item), self.start(item + 1))
        text = lines.text if isinstance(lines, Drawn) and lines.text else lambda index: lines[index].plain
        return "\n".join(text(index).rstrip() for index in span)


def notice(
    title: str, text: str, width: int, style: str = "$text-muted", head: Sequence[Content] = ()
) -> Sheet:
    """In place of content: what would appear here, or what went wrong."""
    room = min(width, 56)
    lines = [*wrap(safe(title, f"bold {style}"), room), *wrap(safe(text, "$text-muted"), room)]
    return Sheet([line.rstrip().center(width) for line in lines], head, centered=True)


def failure_notice(error: Exception, width: int) -> Sheet:
    logging.getLogger("squad_tui").error("A pane could not be drawn.", exc_info=error)
    about = tr(
        "{name}: {error}. See errors.log in the data directory.", name=type(error).__name__, error=error
    )
    return notice(tr("This pane could not be drawn"), about, width, "$error")
