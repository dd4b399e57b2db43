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
_MODULES = {"": "graph", "leader": "leader.topology", "review": "review.topology"}
TOPOLOGIES: Plugins[Topology] = Plugins(
    "topology",
    "topologies",
    {name: f"{__name__}.{_MODULES.get(name, name)}:TOPOLOGY" for name in ("", *_NAMES)},
)
