"""The keys of the review screens as data, and the dialog that lists them."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from squad_core.locales import phrase, tr, worded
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
    ReviewKey("s", "since", phrase("What a revision changed, or the whole change"), phrase("since last")),
    ReviewKey("] 】", "hunk(1)", phrase("The next hunk"), phrase("hunk")),
    ReviewKey("[ 【", "hunk(-1)", phrase("The hunk before")),
    ReviewKey(
        "c enter", "comment", phrase("Comment on the lines or the file, or edit a comment"), phrase("comment")
    ),
    ReviewKey("d", "delete", phrase("Delete the comment"), phrase("delete")),
    ReviewKey(
        "x space", "leave_out(False)", phrase("Leave the hunk out, or take it back in"), phrase("leave out")
    ),
    ReviewKey("X", "leave_out(True)", phrase("Leave the file out, or take it back in")),
    ReviewKey("r", "revise", phrase("Send all comments as one revision"), phrase("revise")),
    ReviewKey("A", "apply", phrase("Apply what is not left out"), phrase("apply")),
    ReviewKey("} 」", "file(1)", phrase("The next file"), phrase("file")),
    ReviewKey("{ 「", "file(-1)", phrase("The file before")),
    ReviewKey("v V", "select", phrase("Select lines, from here to where you move")),
    ReviewKey("tab f", "files", phrase("The list of files"), phrase("files")),
    ReviewKey("C", "next_comment", phrase("The next comment")),
    ReviewKey("e", "expand", phrase("The whole file, or only its hunks")),
    ReviewKey("w", "columns", phrase("One column or two")),
    ReviewKey("/ 、", "search", phrase("Search; n and N go from match to match")),
    ReviewKey("y", "copy", phrase("Copy the lines")),
    ReviewKey("? ？", "help", phrase("This list"), phrase("help")),
    ReviewKey("escape q", "back", phrase("Go back. Comments and what is left out are kept"), phrase("back")),
)
REPORT_KEYS = (
    ReviewKey("] 】", "citation(1)", phrase("The next citation"), phrase("citation")),
    ReviewKey("[ 【", "citation(-1)", phrase("The citation before")),
    ReviewKey("enter tab", "source", phrase("Into the source, and back to the report"), phrase("source")),
    ReviewKey("f", "doubt", phrase("The next citation or figure that is in no source"), phrase("not found")),
    ReviewKey("c", "comment", phrase("Comment on the passage, or edit a comment"), phrase("comment")),
    ReviewKey("d", "delete", phrase("Delete the comment"), phrase("delete")),
    ReviewKey("r", "revise", phrase("Send all comments as one revision"), phrase("revise")),
    ReviewKey("v V", "select", phrase("Select passages, from here to where you move")),
    ReviewKey("C", "next_comment", phrase("The next comment")),
    ReviewKey("/ 、", "search", phrase("Search; n and N go from match to match")),
    ReviewKey("y", "copy", phrase("Copy the passage")),
    ReviewKey("? ？", "help", phrase("This list"), phrase("help")),
    ReviewKey("escape q", "back", phrase("Go back. Comments are kept"), phrase("back")),
)


def bindings_of(keys: Sequence[ReviewKey]) -> list[BindingType]:
    return [Binding(",".join(each.keys.split()), each.action) for each in keys]


class ReviewHelp(Dialog[None]):
    """Lists the keys of a review screen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "back")]
    DEFAULT_CSS = "ReviewHelp.-short > #frame, ReviewHelp.-tall > #frame { width: 66; }"

    def __init__(self, title: str, keys: Sequence[ReviewKey]) -> None:
        super().__init__(tr("Help · {pane}", pane=title))
        self._keys = keys

    def compose_body(self) -> ComposeResult:
        rows = [
            (Content.styled(each.shown, "bold $accent"), Content.styled(worded(each.title), MUTED))
            for each in self._keys
        ]
        yield Static(Content("\n").join(columns(rows)))

    def compose_foot(self) -> ComposeResult:
        yield KeyBar({"esc": tr("close")})
