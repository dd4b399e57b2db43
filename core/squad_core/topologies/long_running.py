"""long_running: the graph, for work that outlasts a process. Budgets and checkpoints serve every topology."""

from squad_core.locales import phrase
from squad_core.topologies.graph import Topology


class LongRunning(Topology):
    summary = phrase("The step graph, under a deadline that holds across restarts.")


TOPOLOGY = LongRunning()
