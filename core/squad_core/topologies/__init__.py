"""The topologies: pure policies on the one scheduler, each imported only when a run uses it."""

from squad_core.plugins import Plugins
from squad_core.topologies.graph import Topology

_NAMES = (
    "sequential",
    "parallel",
    "loop",
    "router",
    "evaluator_optimizer",
    "long_running",
    "leader",
    "handoff",
    "group_chat",
    "review",
    "task_board",
    "mailbox",
)
TOPOLOGIES: Plugins[Topology] = Plugins(
    "topology", "topologies", {name: f"{__name__}.{name or 'graph'}:TOPOLOGY" for name in ("", *_NAMES)}
)
