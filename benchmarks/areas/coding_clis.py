"""What the controller adds to a coding CLI's own time."""

from benchmarks.cases import OURS, Area, AtMost, Case, Probe

_UNIT = {OURS: [Probe("benchmarks.workloads.on_coding_cli", ("10000",))]}

CODING_CLIS = Area(
    "coding-clis",
    "Coding CLIs",
    [Case("attempt", "Added to an accepted attempt, 10,000 files", "ms", " ms", AtMost(1000), _UNIT)],
)
