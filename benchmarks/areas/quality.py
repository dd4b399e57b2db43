"""What past pitfalls add to the start of a run."""

from benchmarks.cases import OURS, Area, AtMost, Case, Probe

_RETRIEVAL = {OURS: [Probe("benchmarks.workloads.pitfalls", ("10000",))]}

QUALITY = Area(
    "quality",
    "Quality",
    [
        Case(
            "retrieval",
            "Retrieval from 10,000 pitfalls, first run of a process",
            "first_ms",
            " ms",
            AtMost(50),
            _RETRIEVAL,
        ),
        Case("retrieval", "The same, later runs", "later_ms", " ms", AtMost(50), _RETRIEVAL),
    ],
)
