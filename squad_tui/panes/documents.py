"""A run's text files as lines, read again only when they change."""

import os
from collections.abc import Callable, Sequence

from textual.content import Content

from squad_core.model.errors import SquadError
from squad_core.workspace.disk import open_regular
from squad_tui import figures
from squad_tui.safe import safe
from squad_tui.widgets.markdown import markdown
from squad_tui.widgets.sheet import BLANK
from squad_tui.widgets.text import wrap

SHOWN_BYTES = 256_000
Renderer = Callable[[str, int], list[Content]]


def plain(text: str, width: int) -> list[Content]:
    return wrap(safe(text.rstrip()), width)


def read(path: str, width: int, render: Renderer = markdown, limit: int = SHOWN_BYTES) -> list[Content]:
    """Empty if there is no such file."""
    try:
        with open_regular(path) as file:
            size, data = os.fstat(file.fileno()).st_size, file.read(limit)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, SquadError) as error:
        return wrap(safe(f"It cannot be read: {error}", "$error"), width)
    lines = render(data.decode("utf-8-sig", "replace"), width)
    if size > limit:
        lines += [BLANK, *wrap(safe(f"… the file goes on, to {figures.file_size(size)}", "$warning"), width)]
    return lines


def source(path: str) -> str:
    """As much of a file as a pane shows. Empty if it cannot be read."""
    try:
        with open_regular(path) as file:
            return file.read(SHOWN_BYTES).decode("utf-8-sig", "replace")
    except (OSError, SquadError):
        return ""


def stamp(path: str) -> tuple[int, int] | None:
    """Differs once the file has changed."""
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


class Document:
    """Keeps the lines of the last file that it was asked for."""

    def __init__(self) -> None:
        self._key: object = None
        self._lines: Sequence[Content] = ()

    def lines(self, path: str, width: int) -> Sequence[Content]:
        if (key := (path, width, stamp(path))) != self._key:
            self._key, self._lines = key, read(path, width)
        return self._lines
