"""Every action of the main screen, as data. Keys, the footer, help and the palette all come from this table."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple, Protocol

from textual.notifications import SeverityLevel

from squad_tui.panes.table import PANES, TOPOLOGY_KEY


class Effect(Enum):
    """What an action does to runs, which decides whether a read-only console or a replay offers it."""

    LOOKS = "looks"
    """It changes nothing."""
    MAKES = "makes"
    """It leaves the run on screen as it is, so it may start from the past too."""
    CHANGES = "changes"


class KeyAction(NamedTuple):
    """One action of the main screen, with its default keys and its words."""

    id: str
    keys: str
    """Spaces part them. Those in full width are what the same key gives under a Chinese input method."""
    title: str
    hint: str = ""
    """Its name in the footer, where actions show in the order of this table."""
    effect: Effect = Effect.LOOKS


class Toast(Protocol):
    """Shows a toast."""

    def __call__(self, text: str, severity: SeverityLevel = "information") -> None: ...


class ActionHandler(NamedTuple):
    """What carries out an action, and whether it applies now."""

    do: Callable[[], object]
    """It may return something to await."""
    applies: Callable[[], object] = lambda: True


_CHANGES, _MAKES = Effect.CHANGES, Effect.MAKES
GROUPS = {
    "Runs": (
        KeyAction("run.new", "n", "Start a run", "new", _MAKES),
        KeyAction("gate.answer", "a", "Answer a gate", "answer", _CHANGES),
        KeyAction("gate.inbox", "i", "Inbox of all gates", "inbox"),
        KeyAction("run.steer", "s", "Steer", "steer", _CHANGES),
        KeyAction("run.pause", "p", "Pause", "pause", _CHANGES),
        KeyAction("run.resume", "p", "Resume", "resume", _CHANGES),
        KeyAction("run.retry", "R", "Retry", "retry", _CHANGES),
        KeyAction("run.cancel", "c", "Cancel", "cancel", _CHANGES),
        KeyAction("run.mail", "M", "Mail a role", "", _CHANGES),
        KeyAction("run.set_field", "=", "Set a field", "", _CHANGES),
        KeyAction("run.delete", "d", "Delete", "delete", _CHANGES),
        KeyAction("runs.mark", "space", "Mark or unmark", "", _MAKES),
        KeyAction("runs.mark_all", "*", "Mark all listed", "", _MAKES),
    ),
    "Results": (
        KeyAction("run.revise", "r", "Revise the result", "revise", _CHANGES),
        KeyAction("run.export", "x", "Export to a folder", "export", _CHANGES),
        KeyAction("run.apply", "A", "Apply the patch", "apply", _CHANGES),
        KeyAction("run.save_blueprint", "B", "Save as a blueprint", "", _CHANGES),
        KeyAction("pane.copy", "y", "Copy the text"),
        KeyAction("run.copy_path", "Y", "Copy the run's path"),
        KeyAction("pane.edit", "e", "Open in $EDITOR", "", _CHANGES),
    ),
    "History": (
        KeyAction("replay.back", "[ 【", "Replay: back", "replay"),
        KeyAction("replay.on", "] 】", "Replay: forward", "forward"),
        KeyAction("replay.leap_back", "{ 「", "Replay: far back"),
        KeyAction("replay.leap_on", "} 」", "Replay: far forward"),
        KeyAction("replay.first", "< 《", "Replay: the start"),
        KeyAction("replay.now", "> 》", "Back to now"),
        KeyAction("run.fork", "f", "Fork from here", "fork", _MAKES),
        KeyAction("step.fork", "F", "Fork from this step", "", _MAKES),
        KeyAction("attempt.earlier", ", ，", "Earlier attempt", "earlier attempt"),
        KeyAction("attempt.later", ". 。", "Later attempt", "later attempt"),
    ),
    "Panes": (
        KeyAction("pane.runs", "1", "Runs"),
        *sorted(
            [
                KeyAction("pane.topology", TOPOLOGY_KEY, "Ledger, Chat…"),
                *(KeyAction(row.id, row.key * (row.key != TOPOLOGY_KEY), row.title) for row in PANES),
            ],
            key=lambda action: (action.keys in ("0", ""), action.keys),
        ),
    ),
    "View": (
        KeyAction("pane.search", "/ 、", "Search or filter", "search"),
        KeyAction("pane.zoom", "z", "Zoom", "zoom"),
        KeyAction("pane.in", "enter", "Go in"),
        KeyAction("pane.back", "escape", "Go back"),
        KeyAction("theme.next", "t", "Next theme"),
    ),
    "Console": (
        KeyAction("library", "L", "Roles and blueprints", "", _MAKES),
        KeyAction("lessons", "P", "Pitfalls and prompts", "", _MAKES),
        KeyAction("model.connect", "m", "Connect a model", "", _MAKES),
        KeyAction("news", "w", "While you were away", "", _MAKES),
        KeyAction("suspend", "ctrl+z", "Suspend"),
        KeyAction("palette", ": ctrl+p ：", "Command palette", "commands"),
        KeyAction("help", "? ？", "Help", "help"),
        KeyAction("quit", "q ctrl+c", "Quit", "quit"),
    ),
}
ACTIONS = {action.id: action for group in GROUPS.values() for action in group}
ALWAYS_HINTED = ("palette", "help", "quit")
TOGGLES = ({"run.pause", "run.resume"},)
"""These may share a key: the first that applies gets it."""
