"""Outside text as Textual content: never markup, never a control."""

from textual.content import Content

from squad_tui.visible import visible


def safe(text: str, style: str = "", one_line: bool = False) -> Content:
    """All text from models, tools, files and users goes through this, in titles and toasts too."""
    shown = visible(text, one_line)
    return Content.styled(shown, style) if style else Content(shown)
