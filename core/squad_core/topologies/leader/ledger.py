"""A leader's options and ledger, and what the ledger comes to: turns, replans and stalls."""

from typing import NamedTuple

from pydantic import NonNegativeInt, PositiveInt

from squad_core.model.boards import LedgerEntry, LedgerKind
from squad_core.model.contract import Contract
from squad_core.model.entries import Entry
from squad_core.model.fold.shared import folds
from squad_core.model.state import RunState


class LeaderOptions(Contract):
    leader_role: str = ""
    max_leader_turns: PositiveInt = 8
    max_replans: NonNegativeInt = 2
    stuck_turns: PositiveInt = 2


class LedgerNoted(Entry):
    entry: LedgerEntry

    def event_text(self) -> str:
        return self.entry.line


class Ledger(NamedTuple):
    entries: tuple[LedgerEntry, ...] = ()
    turns: int = 0
    replans: int = 0
    stalls: int = 0
    """Turns in a row in which no task made progress, since the last progress or replan."""


OUTCOMES = (LedgerKind.PROGRESS, LedgerKind.STALL)


@folds(LedgerNoted)
def _(state: RunState, noted: LedgerNoted) -> None:
    old, kind = state.part(Ledger), noted.entry.kind
    moved = kind in (LedgerKind.PROGRESS, LedgerKind.REPLAN, LedgerKind.ANSWER)
    # A turn counts once, however many tasks it has.
    before = old.entries[-1].kind if old.entries else None
    takes_turn = kind is LedgerKind.ESCALATE or (kind is LedgerKind.DELEGATE and before is not kind)
    new = Ledger(
        entries=(*old.entries, noted.entry),
        turns=old.turns + takes_turn,
        replans=old.replans + (kind is LedgerKind.REPLAN),
        stalls=0 if moved else old.stalls + (kind is LedgerKind.STALL and before not in OUTCOMES),
    )
    state.keep(new)
