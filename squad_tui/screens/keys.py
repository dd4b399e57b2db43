"""The desk's keys. The footer shows those that apply, in this order, and help shows them all."""

from enum import StrEnum

from textual.binding import Binding

from squad_tui.panes.table import PANES, TOPOLOGY_KEY


class Order(StrEnum):
    STEER = "steer"
    SET_FIELD = "set_field"
    PAUSE = "pause"
    RESUME = "resume"
    CANCEL = "cancel"
    RETRY = "retry"
    DELETE = "delete"
    COPY_PATH = "copy_path"


def _order(key: str, order: Order, description: str) -> Binding:
    return Binding(key, f"order('{order}')", description, id=f"run.{order}")


RUN_KEYS = (
    Binding("n", "new_run", "new", id="run.new"),
    Binding("a", "answer", "answer", id="gate.answer"),
    _order("s", Order.STEER, "steer"),
    _order("p", Order.PAUSE, "pause"),
    _order("p", Order.RESUME, "resume"),
    _order("R", Order.RETRY, "retry"),
    _order("c", Order.CANCEL, "cancel"),
    _order("y", Order.COPY_PATH, "copy path"),
    _order("equals_sign", Order.SET_FIELD, "set field"),
    _order("d", Order.DELETE, "delete"),
    Binding("m", "connect", "connect a model", show=False, id="model.connect"),
)
VIEW_KEYS = (
    Binding("comma", "attempt(-1)", "earlier attempt", id="attempt.earlier"),
    Binding("full_stop", "attempt(1)", "later attempt", id="attempt.later"),
    Binding("slash", "filter", "filter", id="runs.filter"),
    Binding("z", "zoom", "zoom", id="pane.zoom"),
    Binding("enter", "go_in", "go in", show=False, key_display="enter", id="pane.in"),
    Binding("escape", "go_back", "go back", show=False, id="pane.back"),
    Binding("t", "app.next_theme", "the next theme", show=False, id="theme.next"),
)
PANE_KEYS = (
    Binding("1", "pane('Runs')", "Runs", show=False, id="pane.runs"),
    *(
        Binding(row.key, f"pane('{row.title}')", row.title, show=False, id=f"pane.{row.title.lower()}")
        for row in PANES
        if row.key != TOPOLOGY_KEY
    ),
    Binding(TOPOLOGY_KEY, "topology_pane", "Ledger, Chat…", show=False, id="pane.topology"),
)
LAST_KEYS = (
    Binding("question_mark", "help", "help", id="help"),
    Binding("q", "app.quit", "quit", id="quit"),
)
