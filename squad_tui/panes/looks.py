"""The glyph and color of each status, and the pieces that several panes share."""

from typing import NamedTuple

from textual.content import Content

from squad_core.model.endings import RunStatus
from squad_core.model.rows import StepRow, StepStatus
from squad_core.model.steps import Purpose
from squad_tui.panes.contract import RunView
from squad_tui.safe import safe
from squad_tui.themes import speaker

MUTED, FAINT, RULE = "$text-muted", "$text-faint", "$border-blurred"
DOT = Content.styled(" · ", FAINT)


class Look(NamedTuple):
    glyph: str
    style: str

    def mark(self, text: str = "") -> Content:
        return safe(f"{self.glyph} {text}" if text else self.glyph, self.style, one_line=True)


WORKING, ASKING, PAUSED = Look("●", "$running"), Look("▲", "$warning"), Look("‖", "$accent")
GOOD, BAD, STOPPED = Look("✔", "$success"), Look("✖", "$error"), Look("■", MUTED)
RUNS = {
    RunStatus.RUNNING: WORKING,
    RunStatus.WAITING: ASKING,
    RunStatus.PAUSED: PAUSED,
    RunStatus.COMPLETED: GOOD,
    RunStatus.DEGRADED: Look("◐", "$warning"),
    RunStatus.FAILED: BAD,
    RunStatus.CANCELLED: STOPPED,
}
STEPS = {
    StepStatus.PENDING: Look("○", MUTED),
    StepStatus.RUNNING: WORKING,
    StepStatus.WAITING: ASKING,
    StepStatus.COMPLETED: GOOD,
    StepStatus.FAILED: BAD,
    StepStatus.SKIPPED: Look("⊘", MUTED),
    StepStatus.CANCELLED: STOPPED,
}
_ACTIVITIES = {Purpose.PLAN: "Planning", Purpose.CHECK: "Checking", Purpose.EVALUATE: "Weighing the plan"}


def step_look(row: StepRow, view: RunView) -> Look:
    return PAUSED if view.halted and row.status is StepStatus.RUNNING else STEPS[row.status]


def step_label(row: StepRow) -> str:
    return _ACTIVITIES.get(row.purpose) or row.spec.label


def worked(row: StepRow, view: RunView) -> float:
    return row.seconds(StepStatus.RUNNING, view.now if view.moving else view.state.now)


def role(name: str) -> Content:
    return safe(name, speaker(name), one_line=True)


def dotted(*parts: Content | str) -> Content:
    """Those that are not empty, with dots between. Plain text is muted."""
    return DOT.join(
        safe(part, MUTED, one_line=True) if isinstance(part, str) else part for part in parts if part
    )


def heading(title: str, width: int, note: str = "") -> Content:
    return ruled(safe(title, "bold", one_line=True) + safe(f" {note}" if note else "", MUTED), width)


def ruled(line: Content, width: int) -> Content:
    """A rule fills the rest of the line."""
    return line + Content.styled(" " + "─" * (width - line.cell_length - 1), RULE)
