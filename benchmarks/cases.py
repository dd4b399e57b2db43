"""What an area's table is made of: probes that measure, cases that compare them, and targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from benchmarks.environments import Peer

OURS = "agent-squad"
Row = Mapping[str, float]
"""A case's medians by column, without the columns that could not be measured."""


@dataclass(frozen=True)
class Probe:
    """One measurement: `python -m MODULE FOLDER ROUND ARGUMENTS…`, with an empty folder of its own.

    It checks its work, and prints its figures as a JSON object on its last line, or exits with an error.
    Cases that name equal probes share their measurements.
    """

    module: str
    arguments: tuple[str, ...] = ()
    peer: Peer | None = None
    setting: str = ""
    """Shown beside the figure."""
    program: str = ""
    """One that it needs on PATH."""


@dataclass(frozen=True)
class Verdict:
    met: bool
    ratio: str


@dataclass(frozen=True)
class AtMost:
    limit: float

    def describe(self, unit: str) -> str:
        return f"≤ {self.limit:g}{unit}"

    def judge(self, row: Row) -> Verdict | None:
        if OURS not in row:
            return None
        ratio = f"{row[OURS] / self.limit:.2f}× the limit" if self.limit else f"{row[OURS]:g}"
        return Verdict(row[OURS] <= self.limit, ratio)


@dataclass(frozen=True)
class Faster:
    times: float
    than: tuple[str, ...]
    """Columns. The best one counts, so all of them must have been measured."""

    def describe(self, unit: str) -> str:
        return f"{self.times:g}× as fast as {self.than[0] if len(self.than) == 1 else 'the best peer'}"

    def judge(self, row: Row) -> Verdict | None:
        if not {OURS, *self.than} <= row.keys():
            return None
        best = min(self.than, key=row.__getitem__)
        ratio = row[best] / row[OURS]
        return Verdict(ratio >= self.times, f"{ratio:.2f}× as fast as {best}")


@dataclass(frozen=True)
class Within:
    times: float
    of: str
    """A column."""

    def describe(self, unit: str) -> str:
        return f"≤ {self.times:g}× {self.of}'s"

    def judge(self, row: Row) -> Verdict | None:
        if not {OURS, self.of} <= row.keys():
            return None
        ratio = row[OURS] / row[self.of]
        return Verdict(ratio <= self.times, f"{ratio:.2f}× {self.of}'s")


@dataclass(frozen=True)
class Growth:
    limit: float
    over: tuple[str, ...]
    """Columns, from the smallest size to the largest."""

    def describe(self, unit: str) -> str:
        return f"≤ {self.limit:g}× from each size to the next"

    def judge(self, row: Row) -> Verdict | None:
        if not set(self.over) <= row.keys():
            return None
        ratios = [row[large] / row[small] for small, large in pairwise(self.over)]
        return Verdict(max(ratios) <= self.limit, ", ".join(f"{ratio:.2f}×" for ratio in ratios))


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    figure: str
    """The key in each probe's JSON. Less is better."""
    unit: str
    target: AtMost | Faster | Within | Growth
    columns: Mapping[str, Sequence[Probe]]
    """A column with several probes, such as a peer's settings, shows the best of them."""


@dataclass(frozen=True)
class Area:
    name: str
    title: str
    cases: Sequence[Case]
