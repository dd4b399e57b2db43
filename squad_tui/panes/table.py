"""Every pane that shows a run. A new pane is one file and one row here."""

from dataclasses import dataclass
from enum import StrEnum
from pkgutil import resolve_name

from squad_tui.panes.contract import Pane


class Slot(StrEnum):
    """The boxes of a wide terminal. A narrower one stacks the panes of several as tabs in one."""

    TOP = "top"
    BOARDS = "boards"
    DETAIL = "detail"
    OUTCOME = "outcome"


@dataclass(frozen=True)
class PaneRow:
    key: str
    title: str
    source: str
    """Its module and class, loaded when it first shows."""
    slot: Slot
    about: str
    pages: tuple[str, ...] = ()
    topologies: tuple[str, ...] = ()
    """It comes forward for runs of these."""

    @property
    def leads(self) -> bool:
        return self.slot is Slot.TOP

    def load(self) -> Pane:
        pane: Pane = resolve_name(f"squad_tui.panes.{self.source}")()
        return pane


GRAPH = PaneRow(
    "2",
    "Graph",
    "graph:Graph",
    Slot.TOP,
    "One row a step. Lanes show what needs what. A solid bar is work, and a dotted one a wait for a person.",
)
STEP = PaneRow(
    "4",
    "Step",
    "step:Step",
    Slot.DETAIL,
    "The selected step: its output as it is written, the brief that it was given, its log and its files.",
    pages=("Output", "Brief", "Log", "Files"),
)
RESULT = PaneRow(
    "5",
    "Result",
    "result:Result",
    Slot.OUTCOME,
    "How the run ended, its checks, whether its files still match the manifest, and the deliverable.",
)
PANES = (
    GRAPH,
    PaneRow(
        "3",
        "Blackboard",
        "blackboard:Blackboard",
        Slot.BOARDS,
        "What the squad knows: facts (✔ once verified), gaps, assumptions, and fields with their history.",
    ),
    STEP,
    RESULT,
)
