"""The Mail pane: mail and steering, and whether each has been read."""

from textual.content import Content

from squad_core.model.boards import Message, MessageKind
from squad_tui.console.panes import formatting
from squad_tui.console.panes.interface import RunView
from squad_tui.console.widgets.pane_content import BLANK, Flow, Sheet, notice
from squad_tui.console.widgets.symbols import FAINT, GOOD, MUTED, dotted
from squad_tui.console.widgets.text import fit, safe, spread, wrap


class MailPane:
    """Draws a run's mail and steering."""

    def draw(self, view: RunView, width: int) -> Sheet:
        state, messages = view.state, view.state.messages
        if not messages:
            return notice("No mail", "Mail between roles, and your steering, appear here.", width)
        return Sheet(
            Flow(
                len(messages),
                lambda index: _message(view, messages[index], width),
                lambda index: f"{messages[index].sender} → {_to(messages[index])}: {messages[index].text}",
            ),
            keys=[f"message {index}" for index in range(len(messages))],
            note=safe(f"{len(state.undelivered)} unread" if state.undelivered else "", MUTED),
            follows=not state.ending,
        )


def _to(message: Message) -> str:
    return message.to or message.for_step or "the next step"


def _message(view: RunView, message: Message, width: int) -> list[Content]:
    steering = message.kind is MessageKind.STEERING
    to = formatting.role(message.to, view.state) if message.to else safe(_to(message), MUTED, one_line=True)
    names = Content.assemble(formatting.role(message.sender, view.state).stylize("bold"), (" → ", FAINT), to)
    if message.step:
        color, fate = FAINT, GOOD.mark("read")
    elif view.state.ending:
        color, fate = "$warning", safe("! never read", "$warning")
    else:
        color, fate = "$accent", safe("● unread", "$accent")
    lines = [spread(names, dotted("steering" * steering, fate), width - 2)]
    lines += wrap(formatting.prose(message.text), width - 2)
    if message.step:
        label = view.state.steps[message.step].spec.label
        lines.append(fit(safe(f"╰ in the brief of {label}", FAINT, one_line=True), width - 2))
    return [*formatting.beside(Content.styled("▎ ", color), lines), BLANK]
