"""The lines of a project that a finding's location names."""

import re
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from squad_core.files.encodings import CODECS, encoding_in
from squad_core.model.errors import SquadError
from squad_core.model.limits import MB
from squad_core.topologies.review.merging import LINES

_AROUND, _MOST_NAMED, _LOCATION_SIZE = 2, 8, 400


class CodeLine(NamedTuple):
    number: int
    text: str
    named: bool
    """False for the lines around those that the location names."""


class ReviewedCode:
    """Reads one snapshot of a run's project, each file once. It blocks."""

    def __init__(self, run_path: str, snapshot: str) -> None:
        self._run_path, self._snapshot = run_path, snapshot
        self._lines: dict[str, list[str]] = {}

    def at(self, location: str) -> list[CodeLine]:
        """Empty unless the location names a line of exactly one text file."""
        location = location[:_LOCATION_SIZE].replace("\\", "/")
        with suppress(SquadError):
            for place in LINES.finditer(location):
                if path := self._file_named(location[: place.start()]):
                    first = int(place[1])
                    last = min(max(int(place[2] or first), first), first + _MOST_NAMED - 1)
                    return _excerpt(self._read(path), first, last)
        return []

    @cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        from squad_core.projects import paths_in

        found: dict[str, list[str]] = {}
        for path in paths_in(self._run_path, self._snapshot):
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def _file_named(self, text: str) -> str:
        """Models put folders before a path, such as `b/` or `project/`, and leave others out."""
        starts = [0, *(each.end() for each in re.finditer(r"[^\w.-]", text))]
        endings = [text[start:] for start in starts]
        paths = [path for ending in endings for path in self._paths_by_name.get(ending, ())]
        for ending in endings:
            if (
                fitting := [ending]
                if ending in paths
                else [each for each in paths if each.endswith(f"/{ending}")]
            ):
                return fitting[0] if len(fitting) == 1 else ""
        return ""

    def _read(self, path: str) -> list[str]:
        from squad_core.projects.patches import file_in

        if path not in self._lines:
            content = file_in(self._run_path, self._snapshot, path, MB) or b""
            encoding = encoding_in(lambda: [content], whole=len(content) < MB)
            text = content.decode(CODECS[encoding], "replace") if encoding else ""
            # Not `splitlines`, which also breaks at a form feed, where no editor does.
            self._lines[path] = re.split("\r?\n", text.removesuffix("\n").removesuffix("\r")) if text else []
        return self._lines[path]


def _excerpt(lines: list[str], first: int, last: int) -> list[CodeLine]:
    """With the lines around, unless they are blank and at its edge."""
    near = range(max(first - _AROUND, 1), min(last + _AROUND, len(lines)) + 1)
    worth = [number for number in near if first <= number <= last or lines[number - 1].strip()]
    shown = range(worth[0], worth[-1] + 1) if 1 <= first <= len(lines) else ()
    return [CodeLine(number, lines[number - 1], first <= number <= last) for number in shown]
