"""Warns of the files that a run was given and could not use as they were."""

from collections.abc import Sequence

from squad_core.locales import tr
from squad_core.model.materials import Material
from squad_core.tables.availability import missing_extra
from squad_tui.cli.session import Session

_SHOWN = 5


def warn_of_materials(session: Session, materials: Sequence[Material]) -> None:
    warn_of_some(session, [each.notice for each in materials if each.notice], "context/index.json")
    session.warn(missing_extra(each.path for each in materials))


def warn_of_some(session: Session, notices: list[str], rest: str) -> None:
    session.warn(notices[:_SHOWN])
    if (more := len(notices) - _SHOWN) > 0:
        session.warn([tr("And {:,} more. See {} in the run's folder.", more, rest)])
