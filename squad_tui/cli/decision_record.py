"""`runs report`: a run's decision record."""

from typing import Annotated

from squad_core.locales import tr
from squad_tui.cli.parsing import RunId, flag
from squad_tui.cli.session import Session
from squad_tui.record_page import page


def report(
    session: Session,
    run: RunId,
    to: Annotated[str | None, flag("PATH", "A new .html, .pdf, .docx or .md file to write it to.")] = None,
) -> None:
    """Show who decided what and when, with the steering, the checks and the cost."""
    record = session.squad.decision_record(run)
    if to is None:
        session.show(record, lambda: session.out.write(page(record)))
    else:
        session.warn(session.squad.save_page(page(record), to))
        session.show({"exported": [to]}, tr("The decision record is in {path}", path=to))
