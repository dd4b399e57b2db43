"""parallel: every step without `needs` starts at once."""

from collections.abc import Sequence

from squad_core.model.options import Options
from squad_core.model.plans import Sketch
from squad_core.model.steps import Step
from squad_core.model.text import Language
from squad_core.topologies import duties
from squad_core.topologies.graph import Topology
from squad_core.topologies.step_order import all_at_once


class Parallel(Topology):
    summary = "Independent steps, all at once."
    evaluated = False

    def sketch(self, options: Options, language: Language) -> Sketch:
        say, team = language.say, duties.team(options, language, needed=2, most=4)
        task = say(
            "Others are working on this goal at the same time. Cover what your role knows best, and"
            " hand back a section that stands on its own."
        )
        steps = (
            Step(id=f"part-{n}", role=duty.key, title=say("Part {n}", n=n), task=task)
            for n, duty in enumerate(team, 1)
        )
        return Sketch(duties=team, steps=tuple(steps), free=True)

    def link(self, steps: Sequence[Step]) -> list[Step]:
        return all_at_once(steps)


TOPOLOGY = Parallel()
