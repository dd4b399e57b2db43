"""Tells the operator when tables cannot be queried."""

from collections.abc import Iterable

from squad_core import extras
from squad_core.locales import phrase
from squad_core.tables.requests import SUFFIXES


def missing_extra(paths: Iterable[str]) -> list[str]:
    """One notice if any of these files is a table and the extra is not installed, and otherwise none."""
    if extras.installed("reports") or not any(each.lower().endswith(SUFFIXES) for each in paths):
        return []
    return [
        phrase(
            "Agents cannot query tables or draw charts without the extra 'reports'. {remedy}",
            remedy=extras.remedy("reports"),
        )
    ]
