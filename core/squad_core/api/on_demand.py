"""The modules behind the facade that most processes never use. Each is loaded when it is first named here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from squad_core.api import (
        applying,
        comments,
        fleet,
        gate_groups,
        later_checks,
        pitfalls,
        pruning,
        spending,
    )
    from squad_core.exporting import deliverable
    from squad_core.starting import again, attaching, fix, fork, preview
    from squad_core.storage import copying
    from squad_core.workflows import compiler

_PACKAGES = {
    "api": "applying comments fleet gate_groups later_checks pitfalls pruning spending",
    "exporting": "deliverable",
    "starting": "again attaching fix fork preview",
    "storage": "copying",
    "workflows": "compiler",
}
__all__ = [
    "again", "applying", "attaching", "comments", "compiler", "copying", "deliverable", "fix", "fleet", "fork",
    "gate_groups", "later_checks", "pitfalls", "preview", "pruning", "spending",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for package, modules in _PACKAGES.items():
            if name in modules.split():
                return import_module(f"squad_core.{package}.{name}")
        raise AttributeError(name)
