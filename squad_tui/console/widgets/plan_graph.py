"""A plan drawn as a graph, for dialogs."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from textual.content import Content
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from squad_tui.console.themes import speaker
from squad_tui.console.widgets.lanes import NODE, lay_out
from squad_tui.console.widgets.text import fit, safe, strip_of
from squad_tui.words import Words

if TYPE_CHECKING:
    from squad_core.model.steps import Step


class PlanGraph(Widget):
    """As tall as its plan. Steps must have their `needs` spelled out, as those in a gate have."""

    DEFAULT_CSS = "PlanGraph { height: auto; }"

    def __init__(
        self, steps: Sequence["Step"], say: Words, added: Collection[str] = (), skipped: Collection[str] = ()
    ) -> None:
        super().__init__()
        self._say = say
        self._steps = {step.id: step for step in steps}
        self._added, self._skipped = set(added), set(skipped)
        self._rows = lay_out([(step.id, step.needs or ()) for step in steps])
        self._lanes = max((len(row.lanes) for row in self._rows), default=0)
        self._label = max((safe(step.label, one_line=True).cell_length for step in steps), default=0)
        self._role = min(16, max((safe(step.role).cell_length for step in steps), default=0))
        self._marked = max((self._marks(step).cell_length for step in steps), default=0)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows)

    def render_line(self, y: int) -> Strip:
        return strip_of(self, self._line(y) if y < len(self._rows) else Content(), self.size.width)

    def _line(self, y: int) -> Content:
        row = self._rows[y]
        before, _, after = row.lanes.ljust(self._lanes).partition(NODE)
        if row.step is None:
            return Content.styled(before, "$text-faint")
        step = self._steps[row.step]
        glyph, style = "○", ""
        if step.id in self._added:
            glyph, style = "+", "$success"
        elif step.id in self._skipped:
            glyph, style = "⊘", "$text-muted strike"
        room = self.size.width - self._lanes - self._role - self._marked - 4
        return Content.assemble(
            (before, "$text-faint"),
            (glyph, style.removesuffix(" strike") or "$primary"),
            (f"{after}  ", "$text-faint"),
            fit(safe(step.label, style, one_line=True), max(8, min(self._label, room))),
            "  ",
            fit(safe(step.role, speaker(step.role), one_line=True), self._role),
            self._marks(step),
        )

    def _marks(self, step: "Step") -> Content:
        marks = (
            (step.high_risk, "! high risk", "$error"),
            (step.requires_approval, "▲ asks first", "$warning"),
            (step.id in self._added, "added", "$success"),
            (step.id in self._skipped, "skipped", "$text-muted"),
        )
        return Content.assemble(
            *((f"  {self._say(text)}", style) for applies, text, style in marks if applies)
        )
