"""The glyph and color of each status, and the pieces that several panes share."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from squad_core.model.endings import RunStatus
from squad_core.model.rows import StepRow, StepStatus
from squad_core.model.steps import Purpose
from squad_core.model.text import excerpt
from squad_tui.panes.contract import RunView
from squad_tui.safe import safe
from squad_tui.themes import speaker
from squad_tui.widgets.text import fit, wrap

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
_ACTIVITIES = {
    Purpose.PLAN: "Planning",
    Purpose.CHECK: "Checking",
    Purpose.EVALUATE: "Weighing the plan",
    Purpose.BASELINE: "Taking the baseline",
}


def step_look(row: StepRow, view: RunView) -> Look:
    return PAUSED if view.halted and row.status is StepStatus.RUNNING else STEPS[row.status]


def step_label(row: StepRow) -> str:
    return _ACTIVITIES.get(row.purpose) or row.spec.label


def worked(row: StepRow, view: RunView) -> float:
    return row.seconds(StepStatus.RUNNING, view.now if view.moving else view.state.now)


def role(name: str) -> Content:
    return safe(name, speaker(name), one_line=True)


def prose(text: str, style: str = "", most: int = 4000) -> Content:
    return safe(excerpt(text.strip(), most), style)


def clipped(text: Content, width: int, most: int = 3) -> list[Content]:
    lines = wrap(text, width)
    return lines if len(lines) <= most else [*lines[: most - 1], fit(lines[most - 1] + " " * width, width)]


def beside(margin: Content, lines: Sequence[Content]) -> list[Content]:
    return [margin + line for line in lines]


def meter(used: int, most: int, style: str, cells: int = 8) -> Content:
    cells = min(most, cells)
    filled = min(-(-used * cells // most), cells) if most else 0
    return Content.assemble(("▰" * filled, style), ("▱" * (cells - filled), FAINT))


def fitting(parts: Sequence[Content | str], width: int) -> Content:
    """With dots between, and without those at the end that do not fit."""
    kept = list(parts)
    while len(kept) > 1 and dotted(*kept).cell_length > width:
        kept.pop()
    return dotted(*kept)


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
