"""Every action of the desk, as data. Keys, the footer, help and the palette all come from this table."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple, Protocol

from textual.notifications import SeverityLevel

from squad_tui.panes.table import PANES, TOPOLOGY_KEY


class Effect(Enum):
    LOOKS = "looks"
    """It changes nothing."""
    MAKES = "makes"
    """It leaves the run on screen as it is, so it may start from the past too."""
    CHANGES = "changes"


class Action(NamedTuple):
    id: str
    keys: str
    """Spaces part them. Those in full width are what the same key gives under a Chinese input method."""
    title: str
    hint: str = ""
    """Its name in the footer, where actions show in the order of this table."""
    effect: Effect = Effect.LOOKS


class Tell(Protocol):
    """Shows a toast."""

    def __call__(self, text: str, severity: SeverityLevel = "information") -> None: ...


class Handler(NamedTuple):
    do: Callable[[], object]
    """It may return something to await."""
    applies: Callable[[], object] = lambda: True


_CHANGES, _MAKES = Effect.CHANGES, Effect.MAKES
GROUPS = {
    "Runs": (
        Action("run.new", "n", "Start a run", "new", _MAKES),
        Action("gate.answer", "a", "Answer a gate", "answer", _CHANGES),
        Action("gate.inbox", "i", "Inbox of all gates", "inbox"),
        Action("run.steer", "s", "Steer", "steer", _CHANGES),
        Action("run.pause", "p", "Pause", "pause", _CHANGES),
        Action("run.resume", "p", "Resume", "resume", _CHANGES),
        Action("run.retry", "R", "Retry", "retry", _CHANGES),
        Action("run.cancel", "c", "Cancel", "cancel", _CHANGES),
        Action("run.mail", "M", "Mail a role", "", _CHANGES),
        Action("run.set_field", "=", "Set a field", "", _CHANGES),
        Action("run.delete", "d", "Delete", "delete", _CHANGES),
        Action("runs.mark", "space", "Mark or unmark", "", _MAKES),
        Action("runs.mark_all", "*", "Mark all listed", "", _MAKES),
    ),
    "Results": (
        Action("run.revise", "r", "Revise the result", "revise", _CHANGES),
        Action("run.export", "x", "Export to a folder", "export", _CHANGES),
        Action("run.apply", "A", "Apply the patch", "apply", _CHANGES),
        Action("run.save_blueprint", "B", "Save as a blueprint", "", _CHANGES),
        Action("pane.copy", "y", "Copy the text"),
        Action("run.copy_path", "Y", "Copy the run's path"),
        Action("pane.edit", "e", "Open in $EDITOR", "", _CHANGES),
    ),
    "History": (
        Action("replay.back", "[ 【", "Replay: back", "replay"),
        Action("replay.on", "] 】", "Replay: forward", "forward"),
        Action("replay.leap_back", "{ 「", "Replay: far back"),
        Action("replay.leap_on", "} 」", "Replay: far forward"),
        Action("replay.first", "< 《", "Replay: the start"),
        Action("replay.now", "> 》", "Back to now"),
        Action("run.fork", "f", "Fork from here", "fork", _MAKES),
        Action("step.fork", "F", "Fork from this step", "", _MAKES),
        Action("attempt.earlier", ", ，", "Earlier attempt", "earlier attempt"),
        Action("attempt.later", ". 。", "Later attempt", "later attempt"),
    ),
    "Panes": (
        Action("pane.runs", "1", "Runs"),
        *sorted(
            [
                Action("pane.topology", TOPOLOGY_KEY, "Ledger, Chat…"),
                *(Action(row.id, row.key * (row.key != TOPOLOGY_KEY), row.title) for row in PANES),
            ],
            key=lambda action: (action.keys in ("0", ""), action.keys),
        ),
    ),
    "View": (
        Action("pane.search", "/ 、", "Search or filter", "search"),
        Action("pane.zoom", "z", "Zoom", "zoom"),
        Action("pane.in", "enter", "Go in"),
        Action("pane.back", "escape", "Go back"),
        Action("theme.next", "t", "Next theme"),
    ),
    "Console": (
        Action("library", "L", "Roles and blueprints", "", _MAKES),
        Action("lessons", "P", "Pitfalls and prompts", "", _MAKES),
        Action("model.connect", "m", "Connect a model", "", _MAKES),
        Action("news", "w", "While you were away", "", _MAKES),
        Action("suspend", "ctrl+z", "Suspend"),
        Action("palette", ": ctrl+p ：", "Command palette", "commands"),
        Action("help", "? ？", "Help", "help"),
        Action("quit", "q ctrl+c", "Quit", "quit"),
    ),
}
ACTIONS = {action.id: action for group in GROUPS.values() for action in group}
ALWAYS_HINTED = ("palette", "help", "quit")
TOGGLES = ({"run.pause", "run.resume"},)
"""These may share a key: the first that applies gets it."""
