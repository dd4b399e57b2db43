"""Fits, wraps and paints content by terminal cells."""

from rich.segment import Segment
from textual.content import Content
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget


def fit(content: Content, width: int, right: bool = False) -> Content:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    if width <= 0:
        return Content()
    if content.cell_length > width:
        content = content.truncate(width, ellipsis=True)
    spare = width - content.cell_length
    return content.pad_left(spare) if right else content.pad_right(spare)


def strip_of(widget: Widget, line: Content, width: int, style: str = "") -> Strip:
    """One line in the widget's colors, with theme variables resolved, `width` cells wide."""
    base = widget.visual_style + widget._get_style(style) if style else widget.visual_style
    pieces = line.render(base, end="", parse_style=widget._get_style)
    segments = [Segment(text, (each or Style()).rich_style) for text, each in pieces if text]
    return Strip(segments).adjust_cell_length(width, base.rich_style)
