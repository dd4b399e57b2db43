"""What the model client adds to a request, and what a very large input does to the console and the prompt."""

from benchmarks.cases import OURS, Area, AtMost, Case, Probe

_MODULE = "benchmarks.workloads.on_agents"
_CLIENT = {OURS: [Probe(_MODULE, ("client", "500"))]}
_LIMITED = {OURS: [Probe(_MODULE, ("limit", "20"))]}
_INPUTS = {
    "50 MB tool output": Probe(_MODULE, ("output", "50"), program="bwrap"),
    "500-page PDF": Probe(_MODULE, ("pdf", "500")),
    "Workbook of a million rows": Probe(_MODULE, ("xlsx", "1000000")),
    "200-slide deck": Probe(_MODULE, ("pptx", "200")),
}
_FIGURES = (
    ("longest stall of the interface", "interface_ms", " ms", AtMost(100)),
    ("longest stall of the engine", "engine_ms", " ms", AtMost(100)),
    ("largest request", "request_kb", " KB", AtMost(100)),
)

AGENTS = Area(
    "agents",
    "The built-in agent",
    [
        Case("client", "Added to a bare httpx request", "added_ms", " ms", AtMost(2), _CLIENT),
        Case(
            "rate-limit",
            "20 runs at 20 requests in 30 s, over the least time",
            "times",
            "×",
            AtMost(1.2),
            _LIMITED,
        ),
        *(
            Case("large-input", f"{given}: {title}", figure, unit, target, {OURS: [probe]})
            for given, probe in _INPUTS.items()
            for title, figure, unit, target in _FIGURES
        ),
    ],
)
