"""A workflow's cost a step, beside that of the same blueprint written out."""

from benchmarks.cases import OURS, Area, Case, Faster, Probe

_WRITTEN = "Written out"
_MODULE = "benchmarks.workloads.workflows"


def _case(name: str, title: str, way: str) -> Case:
    columns = {OURS: [Probe(_MODULE, (way,))], _WRITTEN: [Probe(_MODULE, ("written",))]}
    return Case(name, title, "ms_a_step", " ms", Faster(1, (_WRITTEN,)), columns)


WORKFLOWS = Area(
    "workflows",
    "Workflows",
    [
        _case("compiled", "20 prompts, from the compiled blueprint: time a step", "compiled"),
        _case("by-key", "The same, read and compiled at each start", "key"),
    ],
)
