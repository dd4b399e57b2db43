"""`runs again`: starts a run as an earlier one was started."""

from pathlib import Path
from typing import Annotated

from squad_core.locales import tr
from squad_core.model.text import excerpt
from squad_tui.cli.parsing import RunId, flag
from squad_tui.cli.run import attend, warn_of_inputs
from squad_tui.cli.session import Code, Session


async def again(
    session: Session,
    run: RunId,
    goal: Annotated[str | None, flag("TEXT", "A new goal.")] = None,
    materials: Annotated[
        list[Path] | None, flag("PATH", "A file or folder, in place of the earlier ones. Repeats.")
    ] = None,
) -> Code:
    """Start a new run as this one was started. No work or approval carries over."""
    squad = session.squad
    # The start of an id may fit the new run too.
    run = squad.resolve(run)
    session.followed = await squad.again(run, goal=goal, materials=materials or None)
    before, after = (
        {each.path: each.sha256 for each in squad.state(id).materials} for id in (run, session.followed)
    )
    changed = sorted({path for path, _ in before.items() ^ after.items()})
    if changed and not materials:
        names = excerpt(", ".join(changed), 300)
        session.err.line(tr("Changed, added or removed since that run: {names}", names=names))
    warn_of_inputs(session)
    return await attend(session)
