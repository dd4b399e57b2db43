"""The console's cases, each on a real pseudo-terminal, and its start beside posting's."""

from benchmarks.cases import OURS, Area, AtMost, Case, Faster, Probe
from benchmarks.environments import Peer

POSTING = "posting"
_POSTING = Probe("benchmarks.workloads.on_posting", (), Peer("posting", "posting", ">=2.7,<3"))
_START = Faster(1.67, (POSTING,))
"""At most 0.6× its time."""


def _ours(*arguments: str) -> dict[str, list[Probe]]:
    return {OURS: [Probe("benchmarks.workloads.on_console", arguments)]}


_FEW, _MANY = ({**_ours("start", runs), POSTING: [_POSTING]} for runs in ("10", "10000"))
_IDLE = {**_ours("idle", "10"), POSTING: [_POSTING]}
_GATE, _STEPS, _CHAT = _ours("gate", "5"), _ours("steps", "10000"), _ours("chat", "10000")
_SMALL, _LARGE = ({OURS: [Probe("benchmarks.workloads.on_panes", (size,))]} for size in ("small", "large"))
_PROTOCOLS = {"chat completions": "deepseek", "Responses": "openai", "Messages": "anthropic"}
_LANGUAGES = {"en": "English", "zh": "Chinese"}
_FILLED = {
    "Blackboard": ("facts", 5000),
    "Ledger": ("turns", 1000),
    "Findings": ("findings", 2000),
    "Step": ("KB of output", 1024),
    "Board": ("cards", 2000),
    "Mail": ("messages", 5000),
    "Quality": ("checked steps", 2000),
    "Usage": ("steps", 2000),
    "Events": ("checked steps", 2000),
    "Result": ("KB of deliverable", 1024),
    "Review": ("lines of a diff", 20_000),
    "Inbox": ("gates", 1000),
}
_PANES = [
    Case("panes", f"{pane}, {size:,} {what}", f"{pane.lower()}_ms", " ms", AtMost(1000), columns)
    for pane, (what, large) in _FILLED.items()
    for size, columns in ((10, _SMALL), (large, _LARGE))
]

CONSOLE = Area(
    "console",
    "Console",
    [
        Case("start", "Start to a usable list, 10 runs", "ms", " ms", _START, _FEW),
        Case("start", "Start to a usable list, 10,000 runs", "ms", " ms", _START, _MANY),
        Case("keys", "Key to paint while 50 steps stream, p99", "ms", " ms", AtMost(50), _ours("keys", "50")),
        *(
            Case(
                "keys", f"The same, from {protocol}", "ms", " ms", AtMost(50), _ours("model_keys", "50", kind)
            )
            for protocol, kind in _PROTOCOLS.items()
        ),
        *(
            Case(
                f"fleet-keys-{code}",
                f"The same in the Fleet view, in {name}",
                "ms",
                " ms",
                AtMost(50),
                _ours("fleet_keys", "50", code),
            )
            for code, name in _LANGUAGES.items()
        ),
        Case("gate-shown", "Another process's gate is on screen", "shown_ms", " ms", AtMost(100), _GATE),
        Case(
            "gate-shown",
            "The same, while no other run moves",
            "ms",
            " ms",
            AtMost(100),
            _ours("first_gate", "9"),
        ),
        Case("gate-shown", "An answer starts the next step", "answer_ms", " ms", AtMost(100), _GATE),
        Case("long-run", "Open a run of 10,000 steps", "open_ms", " ms", AtMost(1000), _STEPS),
        Case("long-run", "One replay move in it", "move_ms", " ms", AtMost(50), _STEPS),
        Case("long-talk", "Open a chat of 10,000 messages", "open_ms", " ms", AtMost(1000), _CHAT),
        Case("long-talk", "One replay move in it", "move_ms", " ms", AtMost(50), _CHAT),
        *_PANES,
        Case("panes", "Help, while a large pane opens: the worst", "help_ms", " ms", AtMost(250), _LARGE),
        Case("idle", "Waiting at a gate: share of a core", "cpu", "%", AtMost(0.2), _IDLE),
        Case("idle", "Waiting at a gate: memory", "mb", " MB", AtMost(75), _IDLE),
        *(
            Case(
                f"silent-{code}",
                f"{where}, in {name}: share of a core",
                figure,
                "%",
                AtMost(2),
                _ours("silent", "10", code),
            )
            for code, name in _LANGUAGES.items()
            for figure, where in (
                ("cpu", "Beside one silent step"),
                ("fleet_cpu", "The same in the Fleet view"),
            )
        ),
    ],
)
