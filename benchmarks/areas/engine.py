"""The engine's cases: its cost beside its peers', and how that cost grows."""

from benchmarks.cases import OURS, Area, AtMost, Case, Faster, Growth, Probe
from benchmarks.environments import Peer
from benchmarks.workloads.job import Shape

LANGGRAPH, FRAMEWORK, DBOS, FLOOR = "LangGraph", "Agent Framework", "DBOS", "Floor"
SIZES = ("Base", "10×", "100×")
Columns = dict[str, list[Probe]]

_LANGGRAPH = Peer("langgraph", "langgraph", ">=1.3.6,<1.4", ("langgraph-checkpoint-sqlite>=3.2,<4",))
_FRAMEWORK = Peer("agent-framework", "agent-framework-core", ">=1.26,<1.27")
_DBOS = Peer("dbos", "dbos", ">=3.9,<3.10")


def _probe(module: str, shape: Shape, size: int, peer: Peer | None = None, setting: str = "") -> Probe:
    return Probe(f"benchmarks.workloads.{module}", (shape.value, str(size), setting), peer, setting)


def _field(shape: Shape, size: int, *langgraph_settings: str) -> Columns:
    return {
        OURS: [_probe("on_squad", shape, size)],
        FLOOR: [_probe("floor", shape, size)],
        LANGGRAPH: [_probe("on_langgraph", shape, size, _LANGGRAPH, each) for each in langgraph_settings],
        FRAMEWORK: [_probe("on_agent_framework", shape, size, _FRAMEWORK)],
    }


def _scaling(name: str, title: str, shape: Shape, *sizes: int) -> list[Case]:
    columns = {label: [_probe("on_squad", shape, size)] for label, size in zip(SIZES, sizes, strict=False)}
    # 10× the work in at most 12× the time and disk.
    target = Growth(1.2, tuple(columns))
    return [
        Case(name, f"{title}: time a step", "ms_a_step", " ms", target, columns),
        Case(name, f"{title}: disk a step", "kb_a_step", " KB", target, columns),
    ]


_BOTH = (LANGGRAPH, FRAMEWORK)
_UNEVEN = _field(Shape.UNEVEN, 48, "async graph")
_LANES = _field(Shape.UNEVEN, 48, "async functional")
_FAN_OUT = _field(Shape.FAN_OUT, 1000, "graph", "async graph", "functional", "async functional")
_CHAIN = _field(Shape.CHAIN, 1000, "graph", "async graph", "functional", "async functional")
_CHAT = _field(Shape.CHAT, 500, "graph", "async graph", "functional", "async functional")
_CHAT[DBOS] = [_probe("on_dbos", Shape.CHAT, 500, _DBOS)]
_RUNS = _field(Shape.SLOW_RUNS, 200, "graph", "async graph", "functional", "async functional")
_LEADER = {OURS: [_probe("on_squad", Shape.LEADER, 3)]}
_GATE = _field(Shape.GATE, 100, "graph", "functional")

ENGINE = Area(
    "engine",
    "Engine",
    [
        Case("uneven", "Uneven graph, over its critical path", "over_path", "×", AtMost(1.05), _UNEVEN),
        Case("uneven", "The same, with LangGraph's lanes as tasks", "over_path", "×", AtMost(1.05), _LANES),
        Case("leader", "A leader's three tasks of 1 s, over one", "over_path", "×", AtMost(1.15), _LEADER),
        Case("fan-out", "Fan-out of 1,000", "ms", " ms", Faster(2, _BOTH), _FAN_OUT),
        Case("chain", "Chain of 1,000", "ms", " ms", Faster(1.5, _BOTH), _CHAIN),
        Case("chat", "Chat of 500 turns", "ms", " ms", Faster(1.5, (*_BOTH, DBOS)), _CHAT),
        Case("runs", "200 runs at once, 5 steps of 50 ms", "ms", " ms", Faster(2, _BOTH), _RUNS),
        Case("gate", "A new process answers after 100 steps", "ms", " ms", Faster(2, (LANGGRAPH,)), _GATE),
        Case("memory", "Peak memory, chain of 1,000", "peak_mb", " MB", AtMost(50), _CHAIN),
    ],
)

SCALING = Area(
    "scaling",
    "Engine at scale",
    [
        *_scaling("long-chain", "Chain, from 100 steps", Shape.CHAIN, 100, 1000, 10_000),
        *_scaling("wide-fan-out", "Fan-out, from 100 steps", Shape.FAN_OUT, 100, 1000, 10_000),
        *_scaling("long-chat", "Chat, from 500 turns", Shape.CHAT, 500, 5000),
        *_scaling("many-runs", "Runs of 5 instant steps, from 100 at once", Shape.RUNS, 100, 1000),
    ],
)
