"""Workers on Temporal: how throughput grows with their number."""

from benchmarks.cases import OURS, Area, Case, Faster, Probe

_ONE = "One worker"


def _workers(count: int, setting: str = "") -> list[Probe]:
    return [Probe("benchmarks.workloads.on_workers", (str(count),), setting=setting, program="temporal")]


TEMPORAL = Area(
    "temporal",
    "Workers on Temporal",
    [
        Case(
            "workers",
            "48 steps that wait 2 s each, with 4 slots a worker",
            "ms",
            " ms",
            Faster(3.5, (_ONE,)),
            {OURS: _workers(4, "four workers"), _ONE: _workers(1)},
        )
    ],
)
