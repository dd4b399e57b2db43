"""Every pane that shows a run. A new pane is one file and one row here."""

from dataclasses import dataclass
from enum import StrEnum
from pkgutil import resolve_name

from squad_core.locales import phrase
from squad_tui.console.panes.interface import Pane


class Area(StrEnum):
    """The boxes of a wide terminal. A narrower one stacks the panes of several as tabs in one."""

    TOP = "top"
    BOARDS = "boards"
    DETAIL = "detail"
    OUTCOME = "outcome"
    NOTES = "notes"
    CHECKS = "checks"
    METERS = "meters"


BOTTOM_ROW = (Area.NOTES, Area.CHECKS, Area.METERS)
"""The bottom row of a terminal that is both wide and tall."""
STACKED_BELOW, WIDE_FROM, TALL_FROM = 110, 180, 48
TOPOLOGY_KEY = "6"
"""The panes that only one topology fills share a digit."""


@dataclass(frozen=True)
class PaneRow:
    """Describes one pane: its key, its title and where it goes on the screen."""

    key: str
    title: str
    """The pane "Graph" is the class `GraphPane` in graph.py, which is loaded when it first shows."""
    slot: Area
    about: str
    pages: tuple[str, ...] = ()
    topologies: tuple[str, ...] = ()
    """It comes forward for runs of these."""
    hints: tuple[tuple[str, str], ...] = ()
    """Actions, with a word for each, that lead the footer while it has the focus."""

    @property
    def id(self) -> str:
        """The id of the action that shows the pane."""
        return f"pane.{self.title.lower()}"

    @property
    def leads(self) -> bool:
        return self.slot is Area.TOP

    def suits(self, topology: str) -> bool:
        return self.key != TOPOLOGY_KEY or topology in self.topologies

    def load(self) -> Pane:
        pane: Pane = resolve_name(f"squad_tui.console.panes.{self.title.lower()}:{self.title}Pane")()
        return pane


GRAPH = PaneRow(
    "2",
    phrase("Graph"),
    Area.TOP,
    phrase(
        "One row a step. Lanes show what needs what. A solid bar is work, and a dotted one a wait for a person."
    ),
)
STEP = PaneRow(
    "4",
    phrase("Step"),
    Area.DETAIL,
    phrase(
        "The selected step: its output as it is written, the brief that it was given, its log, files and diff."
    ),
    pages=(phrase("Output"), phrase("Brief"), phrase("Log"), phrase("Files"), phrase("Diff")),
    hints=(
        ("attempt.earlier", phrase("earlier attempt")),
        ("attempt.later", phrase("later attempt")),
        ("pane.copy", phrase("copy")),
    ),
)
RESULT = PaneRow(
    "5",
    phrase("Result"),
    Area.OUTCOME,
    phrase(
        "How the run ended, its checks, and the deliverable. Enter opens that, to see its sources or comment on it."
    ),
    pages=(phrase("Deliverable"), phrase("Diff")),
    hints=(
        ("run.retry", phrase("retry")),
        ("run.review", phrase("review")),
        ("run.read", phrase("open")),
        ("run.apply", phrase("apply")),
        ("run.export", phrase("export")),
        ("findings.fix", phrase("fix")),
        ("run.revise", phrase("revise")),
        ("pane.copy", phrase("copy")),
    ),
)
BLACKBOARD = PaneRow(
    "3",
    phrase("Blackboard"),
    Area.BOARDS,
    phrase(
        "What the squad knows: facts (✔ once verified), gaps, assumptions, and fields with their history."
    ),
    hints=(("run.set_field", phrase("set a field")),),
)
FINDINGS = PaneRow(
    TOPOLOGY_KEY,
    phrase("Findings"),
    Area.BOARDS,
    phrase(
        "Each finding of a review with its code and its verifier's verdict. A fix takes the marked ones, or all confirmed."
    ),
    topologies=(phrase("review"),),
    hints=(("findings.mark", phrase("mark")), ("findings.fix", phrase("fix"))),
)


def _of_topology(topology: str, title: str, about: str) -> PaneRow:
    return PaneRow(TOPOLOGY_KEY, title, Area.BOARDS, about, topologies=(topology,))


PANES = (
    GRAPH,
    BLACKBOARD,
    STEP,
    RESULT,
    _of_topology(
        "leader",
        phrase("Ledger"),
        phrase("The leader's plan and each turn: who was given what, and whether it made progress."),
    ),
    _of_topology(
        "group_chat",
        phrase("Chat"),
        phrase("The group chat as it is spoken, with the moderator's picks. Enter lets you speak."),
    ),
    FINDINGS,
    _of_topology(
        "task_board", phrase("Board"), phrase("The cards of a task board by state, with their leases.")
    ),
    PaneRow(
        "7",
        phrase("Quality"),
        Area.CHECKS,
        phrase("Each round of checks, critics' scores and reflections. Pick a row to see that step's log."),
        pages=(phrase("Checks"), phrase("Attempts")),
    ),
    PaneRow(
        "8",
        phrase("Usage"),
        Area.METERS,
        phrase("Tokens and cost by role, model and step. A ? is unknown, not zero."),
    ),
    PaneRow(
        "9",
        phrase("Events"),
        Area.OUTCOME,
        phrase("The run's feed, with secrets removed. A search filters it."),
    ),
    PaneRow(
        "0",
        phrase("Mail"),
        Area.BOARDS,
        phrase("Mail and steering, and the step whose brief each entered."),
        topologies=("mailbox",),
        hints=(("run.mail", phrase("mail a role")),),
    ),
)
EVENTS = PANES[-2]


def pane_layout(width: int, height: int, topology: str) -> dict[Area, list[PaneRow]]:
    """The panes of each box, in a terminal of this size."""
    roomy = width >= WIDE_FROM and height >= TALL_FROM
    moved = {} if roomy else dict.fromkeys(BOTTOM_ROW, Area.OUTCOME)
    if width < WIDE_FROM:
        # Quality stands beside the Step pane, which shows the row that is picked in it.
        moved = {Area.CHECKS: Area.BOARDS, Area.METERS: Area.DETAIL, Area.OUTCOME: Area.DETAIL}
    if width < STACKED_BELOW:
        moved |= {Area.BOARDS: Area.DETAIL, Area.CHECKS: Area.DETAIL}
    layout: dict[Area, list[PaneRow]] = {slot: [] for slot in Area}
    for row in PANES:
        displaced = roomy and row is BLACKBOARD and any(topology in each.topologies for each in PANES)
        layout[Area.NOTES if displaced else moved.get(row.slot, row.slot)].append(row)
    return layout


def forward(topology: str, ended: bool) -> list[PaneRow]:
    """The panes that come to the front for a run. Where two share a box, the later one wins."""
    own = [row for row in PANES if topology in row.topologies]
    return [EVENTS, BLACKBOARD, STEP, *own, *([RESULT] if ended else [])]


def next_of_topology(topology: str, current: PaneRow | None) -> PaneRow:
    """The run's own pane first, and after it each of the others that share its digit."""
    rows = [row for row in PANES if row.key == TOPOLOGY_KEY]
    if current in rows:
        return rows[(rows.index(current) + 1) % len(rows)]
    return next((row for row in PANES if topology in row.topologies), rows[0])
