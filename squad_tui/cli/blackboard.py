"""`runs blackboard`: shows a run's blackboard, and sets its fields."""

import json
from collections.abc import Awaitable, Iterable
from typing import Annotated

from pydantic import JsonValue

from squad_core.api.operator_input import field_value
from squad_core.locales import phrase, tr
from squad_core.model.boards import GapStatus
from squad_core.model.events import source_name
from squad_core.model.reports import Blackboard
from squad_tui.cli.driving import give
from squad_tui.cli.parsing import RunId, assignment, flag
from squad_tui.cli.printer import Printer, strong
from squad_tui.cli.run_report import print_result
from squad_tui.cli.session import Session

_GAPS = {
    GapStatus.OPEN: phrase("{step}, open"),
    GapStatus.ANSWERED: phrase("{step}, answered"),
    GapStatus.WOKEN: phrase("{step}, woken"),
    GapStatus.ASSUMED: phrase("{step}, assumed"),
}


def blackboard(
    session: Session,
    run: RunId,
    settings: Annotated[
        list[str] | None, flag("KEY=VALUE", "Set a field, to JSON or else to text. Repeats.", "--set")
    ] = None,
) -> Awaitable[None] | None:
    """Show a run's blackboard, or set its fields."""
    if settings:
        return _set(session, run, fields_set(settings))
    _show(session, run)
    return None


async def _set(session: Session, run: str, fields: dict[str, JsonValue]) -> None:
    result = await give(session, run, lambda run_id: session.squad.set_fields(run_id, fields))
    _show(session, session.followed)
    if result and result.status.ended:
        print_result(session, result)


def _show(session: Session, run: str) -> None:
    board = session.squad.blackboard(run)
    session.show(board, lambda: _print(session.out, board))


def _print(out: Printer, board: Blackboard) -> None:
    sections = {
        tr("Facts"): [
            (tr("{}, verified" if f.verified else "{}, unverified", source_name(f.source)), f.text)
            for f in board.facts
        ],
        tr("Fields"): [
            (
                key,
                tr(
                    "{} (set by {}, in conflict with another step)" if field.conflict else "{} (set by {})",
                    json.dumps(field.value, ensure_ascii=False),
                    source_name(field.source),
                ),
            )
            for key, field in board.field_history.items()
        ],
        tr("Gaps"): [
            (tr(_GAPS[gap.status], step=gap.step), f"{gap.question}\n{gap.answer}") for gap in board.gaps
        ],
        tr("Assumptions"): [(source_name(each.source), each.text) for each in board.assumptions],
        tr("Latest messages"): [(each.shown_name, each.text) for each in board.chat],
    }
    if not any(sections.values()):
        out.line(tr("The blackboard is empty."))
    for title, entries in sections.items():
        if entries:
            out.line(strong(title))
        for name, text in entries:
            out.field(name, text)


def fields_set(settings: Iterable[str]) -> dict[str, JsonValue]:
    pairs = (assignment("--set", each) for each in settings)
    return {
        key: field_value(text, phrase("The value of {flag} {key}", flag="--set", key=key))
        for key, text in pairs
    }
