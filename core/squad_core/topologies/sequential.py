"""sequential: the steps in order, one at a time."""

from collections.abc import Sequence

from squad_core.locales import phrase
from squad_core.model.state import RunState
from squad_core.model.steps import Step
from squad_core.topologies.graph import Topology
from squad_core.topologies.step_order import with_needs


class Sequential(Topology):
    summary = phrase("The steps in order, one at a time.")

    def link(self, steps: Sequence[Step]) -> list[Step]:
        before = [(), *((step.id,) for step in steps)]
        return [with_needs(step.but(parallel=False), need) for step, need in zip(steps, before, strict=False)]

    def max_parallel(self, state: RunState) -> int:
        return 1


TOPOLOGY = Sequential()
