"""The editor of a plan that is under review."""

from collections.abc import Awaitable, Callable, Sequence

from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput
from squad_core.model.gates import ReviewContext
from squad_core.model.steps import Check, Step
from squad_tui.dialogs.editing.editor import Editor, given
from squad_tui.dialogs.editing.steps import Arrange, checks_slot, steps_slot
from squad_tui.dialogs.form import wrong
from squad_tui.dialogs.prompt import Confirm


class EditedPlan(Contract):
    steps: tuple[Step, ...]
    checks: tuple[Check, ...]


class PlanEditor(Editor[EditedPlan]):
    """The form that edits a plan under review."""

    def __init__(
        self, context: ReviewContext, arrange: Arrange, send: Callable[[str], Awaitable[object]]
    ) -> None:
        async def keep(plan: EditedPlan) -> None:
            try:
                await send(plan.model_dump_json(exclude_defaults=True))
            except InvalidInput as error:
                raise wrong("steps", str(error)) from None

        start = EditedPlan(steps=_following_their_order(context.steps, arrange), checks=context.checks)
        slots = [steps_slot(lambda: context.roles, arrange), checks_slot(lambda: context.roles)]
        super().__init__("Edit the plan", EditedPlan, given(start), slots, keep, "Run this plan")

    def action_submit(self) -> None:
        """The same key closes a step's form, and pressing it twice there must not approve the plan."""
        submit = super().action_submit
        body = "This approves the plan as you have changed it, with its new roles and its checks."
        self.app.push_screen(
            Confirm("Run this plan?", body, "Run it"), lambda sure: submit() if sure else None
        )


def _following_their_order(steps: Sequence[Step], arrange: Arrange) -> tuple[Step, ...]:
    """Drops the needs that the order implies anyway, so that moving a row moves the step."""
    implied = {step.id: step.needs for step in arrange([step.but(needs=None) for step in steps])}
    return tuple(step.but(needs=None) if step.needs == implied.get(step.id) else step for step in steps)
