"""The bars that show when each step worked and when it waited."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import groupby, pairwise

from textual.content import Content

from squad_core.model.rows import StepRow, StepStatus

WORK, WAIT = "━", "┄"
_IDLE_SHARE = 0.15


class Timeline:
    """Draws when each step worked and waited.

    A stretch in which nothing worked is drawn short, or a night at a gate would flatten every bar.
    """

    def __init__(self, rows: Iterable[StepRow], last: float) -> None:
        changes = {last: 0}
        for row in rows:
            working = False
            for ts, status in row.marks:
                changes[ts] = changes.get(ts, 0) + (status is StepStatus.RUNNING) - working
                working = status is StepStatus.RUNNING
        self._times = sorted(changes)
        spans, busy = [], 0
        for start, end in pairwise(self._times):
            busy += changes[start]
            spans.append((end - start, busy > 0))
        self._longest_idle = _IDLE_SHARE * sum(length for length, used in spans if used) or 1.0
        self._places = [0.0]
        for length, used in spans:
            self._places.append(self._places[-1] + (length if used else min(length, self._longest_idle)))

    def end(self, last: float, now: float | None, waiting: bool) -> float:
        """The place of the right edge, as of the journal line at `last`. `now` is given while steps work."""
        index = max(bisect_right(self._times, last) - 1, 0)
        if now is not None:
            return self._places[index] + max(now - self._times[index], 0)
        return self._places[index] + self._longest_idle * waiting

    def bar(self, row: StepRow, end: float, width: int, style: str) -> Content:
        cells, scale = [" "] * width, width / end if end else 0
        edges = [self._places[bisect_right(self._times, ts) - 1] for ts, _ in row.marks] + [end]
        free = 0
        for (_, status), (start, stop) in zip(row.marks, pairwise(edges), strict=True):
            if status in (StepStatus.RUNNING, StepStatus.WAITING):
                first = min(max(round(start * scale), free), width - 1)
                free = min(max(round(stop * scale), first + 1), width)
                cells[first:free] = (WORK if status is StepStatus.RUNNING else WAIT) * (free - first)
        return Content.assemble(
            *(("".join(run), style if cell == WORK else "$warning") for cell, run in groupby(cells))
        )
