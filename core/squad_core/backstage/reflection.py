"""The work of a reflection step: a model says why an attempt failed, for the next attempt's brief."""

from contextlib import closing

from squad_core.backstage.contract import BackstageTask
from squad_core.briefs.inputs import operator_words
from squad_core.learning.diagnosis import diagnose
from squad_core.llm.client import Model
from squad_core.model.outcomes import Delivery


async def run(task: BackstageTask) -> Delivery:
    state, author = task.state, task.state.steps[task.row.subject]
    choices = task.resources.settings.with_fallbacks(state.roles[task.row.role].model or state.options.model)
    attempt, earlier = author.delivery(author.attempt), [each.note for each in author.rearms[-3:]]
    asked = "\n\n".join([*operator_words(state, author.role), state.full_goal, author.spec.task])
    with closing(task.open_folder()) as log:
        model, output = Model(choices, task.caller(log)), attempt.output if attempt else ""
        return Delivery(output=await diagnose(model, asked, output, task.row.spec.task, earlier))
