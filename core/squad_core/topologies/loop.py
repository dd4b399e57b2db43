"""loop: a step that runs until it says that it is done. The `loop` field does the work, in any topology."""

from squad_core.model.options import Options
from squad_core.model.plans import Sketch
from squad_core.model.rows import StepRow
from squad_core.model.state import RunState
from squad_core.model.steps import Loop, Step
from squad_core.model.text import Language
from squad_core.topologies import duties
from squad_core.topologies.graph import Briefing, Topology


class Looping(Topology):
    summary = "One step that improves its own output until it is done."

    def sketch(self, options: Options, language: Language) -> Sketch:
        (duty,) = duties.team(options, language, needed=1, most=1)[:1]
        task = language.say(
            "Produce what the goal asks for. If you have a last output, improve it. Hand back the"
            " whole result."
        )
        step = Step(id="refine", role=duty.key, title=language.say("Refine"), task=task, loop=Loop())
        return Sketch(duties=(duty,), steps=(step,))

    def brief(self, state: RunState, row: StepRow) -> Briefing:
        return Briefing(placeholder={} if state.created.blueprint else {"fields.json": '{"done": true}'})


TOPOLOGY = Looping()
