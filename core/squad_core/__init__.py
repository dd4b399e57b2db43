"""Everything that works without a screen. `Squad` is the way in."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from squad_core.squad import Squad

__all__ = ["Squad"]


def __getattr__(name: str) -> object:
    # Faces import contracts from this package long before they need the engine, if they ever do.
    if name == "Squad":
        from squad_core.squad import Squad

        return Squad
    raise AttributeError(name)
