"""What a leader's ledger comes to: turns, replans and stalls."""

from typing import NamedTuple

from squad_core.model.boards import LedgerEntry, LedgerKind


class Standing(NamedTuple):
    turns: int
    replans: int
    stalls: int
    """Turns without progress in a row, since the last progress or replan."""


def standing(ledger: list[LedgerEntry]) -> Standing:
    turns = replans = stalls = 0
    for entry in ledger:
        turns += entry.kind in (LedgerKind.DELEGATE, LedgerKind.ESCALATE)
        replans += entry.kind is LedgerKind.REPLAN
        if entry.kind is LedgerKind.STALL:
            stalls += 1
        elif entry.kind in (LedgerKind.PROGRESS, LedgerKind.REPLAN, LedgerKind.ANSWER):
            stalls = 0
    return Standing(turns, replans, stalls)
