"""`runs blackboard`: shows a run's blackboard, and sets its fields."""

import json
from collections.abc import Awaitable, Iterable
from typing import Annotated

from pydantic import JsonValue

from squad_core.api.operator_input import field_value
from squad_core.locales import tr
from squad_core.model.reports import Blackboard
from squad_tui.cli.driving import give
from squad_tui.cli.parsing import RunId, assignment, flag
from squad_tui.cli.printer import Printer, strong
from squad_tui.cli.run_report import print_result
from squad_tui.cli.session import Session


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
    conflict = ", in conflict with another step"
    sections = {
        "Facts": [(f"{f.source}, {'verified' if f.verified else 'unverified'}", f.text) for f in board.facts],
        "Fields": [
            (
                key,
                f"{json.dumps(field.value, ensure_ascii=False)} (set by {field.source}{conflict * field.conflict})",
            )
            for key, field in board.field_history.items()
        ],
        "Gaps": [(f"{gap.step}, {gap.status}", f"{gap.question}\n{gap.answer}") for gap in board.gaps],
        "Assumptions": [(each.source, each.text) for each in board.assumptions],
        tr("Latest messages"): [(each.shown_name, each.text) for each in board.chat],
    }
    if not any(sections.values()):
        out.line("The blackboard is empty.")
    for title, entries in sections.items():
        if entries:
            out.line(strong(title))
        for name, text in entries:
            out.field(name, text)


def fields_set(settings: Iterable[str]) -> dict[str, JsonValue]:
    pairs = (assignment("--set", each) for each in settings)
    return {key: field_value(text, f"The value of --set {key}") for key, text in pairs}
