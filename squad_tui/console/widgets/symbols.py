"""The glyph and color of each status of a run. It loads nothing of the engine, so the first paint has it."""

from typing import NamedTuple

from textual.content import Content

from squad_core.locales import worded
from squad_tui.console.widgets.text import safe

MUTED, FAINT, RULE = "$text-muted", "$text-faint", "$border-blurred"
MARK = Content.styled("◆ ", "bold $accent")
DOT = Content.styled(" · ", FAINT)


class Symbol(NamedTuple):
    """The glyph and color that stand for a status."""

    glyph: str
    style: str

    def mark(self, text: str = "") -> Content:
        return safe(f"{self.glyph} {worded(text)}" if text else self.glyph, self.style, one_line=True)


WORKING, ASKING, PAUSED = Symbol("●", "$running"), Symbol("▲", "$warning"), Symbol("‖", "$accent")
GOOD, BAD, STOPPED = Symbol("✔", "$success"), Symbol("✖", "$error"), Symbol("■", MUTED)
AWAITING = Symbol("◔", "$warning")
"""Waiting out a provider, which needs nothing of the operator."""
RUNS = {
    "running": WORKING,
    "waiting": ASKING,
    "paused": PAUSED,
    "completed": GOOD,
    "degraded": Symbol("◐", "$warning"),
    "failed": BAD,
    "cancelled": STOPPED,
}


def dotted(*parts: Content | str) -> Content:
    """Those that are not empty, with dots between. Plain text is muted."""
    # Not DOT.join: once a separator has been measured, Textual counts its width once too often.
    return Content.styled(DOT.plain, FAINT).join(
        safe(part, MUTED, one_line=True) if isinstance(part, str) else part for part in parts if part
    )
