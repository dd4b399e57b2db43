"""The dialog of one gate: its body, a box for an answer or a note, and its choices."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from squad_core.model.errors import SquadError
from squad_core.model.gates import Gate, GateKind, ReviewContext
from squad_core.model.outcomes import QuestionRequest
from squad_core.model.state import RunState
from squad_core.model.text import first_line
from squad_tui.console.dialogs.choices import Choice, Choices, Tone
from squad_tui.console.dialogs.fields import TextBox
from squad_tui.console.dialogs.frame import SUBMIT, Dialog
from squad_tui.console.dialogs.gates.bodies import body_of
from squad_tui.console.dialogs.parts import Countdown
from squad_tui.console.link import AWAITED, EngineLink
from squad_tui.words import Words, gate_name

_ANSWER = ""
"""The choice that sends the text alone."""
_NOTED = ("reject", "repair")
_LABELS: dict[str, tuple[str, Tone]] = {
    "approve": ("Approve", "success"),
    "confirm": ("Confirm", "success"),
    "once": ("Allow once", "success"),
    "same": ("Allow this command", "warning"),
    "minimal": ("Minimal roster", "success"),
    "extend": ("Extend", "success"),
    "edit": ("Edit…", "primary"),
    "fail": ("Fail", "error"),
    "abort": ("Abort", "error"),
}
_ANSWER_MEANS = {
    GateKind.CLARIFICATION: "add it to the goal and plan again",
    GateKind.GAP: "record it as a fact and run the step again",
    GateKind.ESCALATION: "record it as a fact and let the leader go on",
}


class GateDialog(Dialog[bool]):
    """Dismisses with whether the gate was decided here."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(SUBMIT, "send_answer", "Send the answer"),
        Binding("end", "end", "Scroll to the end"),
    ]
    DEFAULT_CSS = """
    GateDialog {
        &.-short > #frame, &.-tall > #frame { border: round $warning; border-title-color: $warning; }
        &.-wide.adjustment > #frame { width: 112; }
        &.-narrow Comparison { layout: vertical; }
        &.-narrow #body Comparison > Section { width: 100%; }
        &.-tall Comparison { margin-top: 1; }
        &.-tall Question { margin-bottom: 1; }
        &.-short #foot TextBox { max-height: 4; }
        &.-tall #foot TextBox, #foot #answer { margin-bottom: 1; }
        &.-tall #foot #answer { min-height: 3; }
    }
    """

    def __init__(
        self, link: EngineLink, state: RunState, gate: Gate, draft: str = "", deaf: bool = False
    ) -> None:
        say = Words(state.language)
        super().__init__(f"▲ {say(gate_name(gate.kind).capitalize())}", first_line(state.goal, 60), say)
        self.add_class(gate.kind.value)
        self.run_id = state.id
        self.gate = gate
        self.sending = False
        self.frame.disabled = deaf
        self._link = link
        self._state = state
        self._box = _box_for(say, gate, draft)
        self._asked = gate.context if isinstance(gate.context, QuestionRequest) else None
        self._farthest = 0.0
        keys = {"ctrl+s": "send"} if gate.takes_answer else {"tab": "note"} if self._box else {}
        self._choices = Choices(_choices_of(say, gate), {**keys, "esc": "later"}, say)

    @property
    def draft(self) -> str:
        return self._box.text if self._box else ""

    @property
    def deaf(self) -> bool:
        return self.frame.disabled

    def compose_body(self) -> ComposeResult:
        yield from body_of(self.say, self.gate, self._state)

    def compose_foot(self) -> ComposeResult:
        if self._asked and self._asked.expires:
            yield Countdown(self._asked.expires, self._link.clock, self.say)
        if self._box:
            yield self._box
        yield self._choices

    def _scrolled(self, to: float) -> None:
        self._farthest = max(self._farthest, to)

    def action_end(self) -> None:
        self.body.scroll_end(animate=False)

    def on_mount(self) -> None:
        self.watch(self.body, "scroll_y", self._scrolled)
        if not self.deaf:
            self.listen()

    def listen(self) -> None:
        self.frame.disabled = False
        self.set_focus(self._box if self.gate.takes_answer else self._choices)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.deaf

    def on_text_box_left_downward(self) -> None:
        self.set_focus(self._choices)
        # From a note the first choice is an approval, and Down then Enter is only how people edit text.
        if self.gate.takes_answer:
            self._choices.hold(0)

    def on_choices_left_upward(self) -> None:
        if self._box and self.gate.takes_answer:
            self.set_focus(self._box)
        else:
            self.body.scroll_up(animate=False)

    def on_choices_confirmed(self, event: Choices.Confirmed) -> None:
        self._decide(event.key)

    def action_send_answer(self) -> None:
        if self.gate.takes_answer:
            self._decide(_ANSWER)

    def action_back(self) -> None:
        if not self.sending:
            self.leave(False)

    def _decide(self, choice: str) -> None:
        if choice == _ANSWER and not self.draft.strip():
            self.complain(self.say("Write an answer first, or move to another choice."))
            self.set_focus(self._box)
        elif (
            choice == "approve"
            and self._asked
            and self._asked.detail
            and self._farthest < self.body.max_scroll_y
        ):
            self.complain(self.say("Part of it has not been shown yet. PgDn or End shows the rest."))
        elif choice == "edit" and isinstance(self.gate.context, ReviewContext):
            self._edit(self.gate.context)
        elif not self.sending:
            self.sending = True
            self.run_worker(self._send(choice, self.draft), group=AWAITED)

    def _edit(self, context: ReviewContext) -> None:
        from squad_tui.console.dialogs.editing.steps import PlanEditor

        if self.draft.strip():
            self.complain(self.say("A note cannot go with Edit. Clear it, or pick another choice."))
            return
        arrange = partial(self._link.squad.arrange, topology=self._state.options.topology)
        self.app.push_screen(PlanEditor(context, arrange, partial(self._respond, "edit")))

    async def _send(self, choice: str, answer: str) -> None:
        try:
            await self._respond(choice, answer)
        except SquadError as error:
            self.complain(f"✖ {error}")

    async def _respond(self, choice: str, answer: str) -> None:
        self.sending = True
        try:
            await self._link.call(
                lambda squad: squad.respond(self.run_id, self.gate.id, choice=choice, answer=answer)
            )
        except SquadError:
            self.sending = False
            raise
        self.leave(True)


def _box_for(say: Words, gate: Gate, draft: str) -> TextBox | None:
    if gate.takes_answer:
        return TextBox(draft, say("Your answer"), "answer")
    if any(each in _NOTED for each in gate.choices):
        return TextBox(draft, say("A note to go with your choice (optional)"), "note")
    return None


def _choices_of(say: Words, gate: Gate) -> list[Choice]:
    asked = isinstance(gate.context, QuestionRequest)
    means = "the step goes on with it" if asked else _ANSWER_MEANS.get(gate.kind, "")
    choices = [Choice(_ANSWER, say("Send answer"), say(means))] if gate.takes_answer else []
    options = gate.context.options if isinstance(gate.context, QuestionRequest) else ()
    for key in gate.choices:
        label, tone = _LABELS.get(key, (key.capitalize(), "primary"))
        if key == "approve" and gate.kind is GateKind.PERMISSION:
            label, tone = "Allow this role", "warning"
        meaning = "change its steps first" if key == "edit" and not asked else gate.meaning(key)
        choices.append(Choice(key, key) if key in options else Choice(key, say(label), say(meaning), tone))
    return choices
