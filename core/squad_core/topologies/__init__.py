"""The topologies: pure policies on the one scheduler, each imported only when a run uses it."""

from squad_core.plugins import Plugins
from squad_core.topologies.graph import Topology

TOPOLOGIES: Plugins[Topology] = Plugins(
    "topology", "topologies", {"": "squad_core.topologies.graph:TOPOLOGY"}
)
