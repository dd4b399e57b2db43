"""The keys of the review screens as data, and the dialog that lists them."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from squad_tui.console.dialogs.frame import Dialog, KeyBar
from squad_tui.console.widgets.symbols import MUTED
from squad_tui.console.widgets.text import columns


class ReviewKey(NamedTuple):
    keys: str
    """Spaces part them. Those in full width are what the same key gives under a Chinese input method."""
    action: str
    title: str
    hint: str = ""
    """Its name in the footer, where keys show in the order of this table."""

    @property
    def shown(self) -> str:
        return self.keys.split()[0].replace("escape", "esc")


KEYS = (
    ReviewKey("s", "since", "What a revision changed, or the whole change", "since"),
    ReviewKey("] 】", "hunk(1)", "The next hunk", "hunk"),
    ReviewKey("[ 【", "hunk(-1)", "The hunk before"),
    ReviewKey("c enter", "comment", "Comment on the lines or the file, or edit a comment", "comment"),
    ReviewKey("d", "delete", "Delete the comment", "delete"),
    ReviewKey("x space", "leave_out(False)", "Leave the hunk out, or take it back in", "leave out"),
    ReviewKey("X", "leave_out(True)", "Leave the file out, or take it back in"),
    ReviewKey("r", "revise", "Send all comments as one revision", "revise"),
    ReviewKey("A", "apply", "Apply what is not left out", "apply"),
    ReviewKey("} 」", "file(1)", "The next file", "file"),
    ReviewKey("{ 「", "file(-1)", "The file before"),
    ReviewKey("v V", "select", "Select lines, from here to where you move", "select"),
    ReviewKey("tab f", "files", "The list of files", "files"),
    ReviewKey("C", "next_comment", "The next comment"),
    ReviewKey("e", "expand", "The whole file, or only its hunks", "expand"),
    ReviewKey("w", "columns", "One column or two"),
    ReviewKey("/ 、", "search", "Search; n and N go from match to match", "search"),
    ReviewKey("y", "copy", "Copy the lines"),
    ReviewKey("? ？", "help", "This list", "keys"),
    ReviewKey("escape q", "back", "Go back. Comments and what is left out are kept", "back"),
)
REPORT_KEYS = (
    ReviewKey("] 】", "citation(1)", "The next citation", "citation"),
    ReviewKey("[ 【", "citation(-1)", "The citation before"),
    ReviewKey("enter tab", "source", "Into the source, and back to the report", "source"),
    ReviewKey("f", "doubt", "The next citation or figure that is in no source", "not found"),
    ReviewKey("c", "comment", "Comment on the passage, or edit a comment", "comment"),
    ReviewKey("d", "delete", "Delete the comment", "delete"),
    ReviewKey("r", "revise", "Send all comments as one revision", "revise"),
    ReviewKey("v V", "select", "Select passages, from here to where you move", "select"),
    ReviewKey("C", "next_comment", "The next comment"),
    ReviewKey("/ 、", "search", "Search; n and N go from match to match", "search"),
    ReviewKey("y", "copy", "Copy the passage"),
    ReviewKey("? ？", "help", "This list", "keys"),
    ReviewKey("escape q", "back", "Go back. Comments are kept", "back"),
)


class ReviewHelp(Dialog[None]):
    """Lists the keys of a review screen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "back")]
    DEFAULT_CSS = "ReviewHelp.-short > #frame, ReviewHelp.-tall > #frame { width: 66; }"

    def __init__(self, title: str, keys: Sequence[ReviewKey]) -> None:
        super().__init__(f"Help · {title}")
        self._keys = keys

    def compose_body(self) -> ComposeResult:
        rows = [
            (Content.styled(each.shown, "bold $accent"), Content.styled(each.title, MUTED))
            for each in self._keys
        ]
        yield Static(Content("\n").join(columns(rows)))

    def compose_foot(self) -> ComposeResult:
        yield KeyBar({"esc": "close"})
