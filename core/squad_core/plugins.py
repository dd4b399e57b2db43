"""Finds backends, planners and topologies by name: built in, or added by another package."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Generic, TypeVar

from squad_core.model.errors import InvalidInput, suggest

T = TypeVar("T")


class Plugins(Generic[T]):
    """Other packages add to the entry point group `agent_squad.<plural>`."""

    def __init__(self, noun: str, plural: str, built_in: Mapping[str, str]) -> None:
        self._noun = noun
        self._group = f"agent_squad.{plural}"
        self._built_in = built_in
        self._loaded: dict[str, T] = {}

    def names(self) -> list[str]:
        return [name for name in {**self._built_in, **self._installed(), **self._loaded} if name]

    def add(self, name: str, plugin: T) -> None:
        self._loaded[name] = plugin

    def require(self, name: str) -> None:
        """Refuses an unknown name without importing anything."""
        if name not in self._loaded and name not in self._built_in and name not in self._installed():
            known = self.names()
            hint = suggest(name, known)
            listed = "" if hint.startswith("Known") else f" Known: {', '.join(known)}."
            raise InvalidInput(f"There is no {self._noun} {name!r}. {hint}{listed}")

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            self.require(name)
            self._loaded[name] = resolve_name(self._built_in.get(name) or self._installed()[name])
        return self._loaded[name]

    def _installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name: point.value for point in entry_points(group=self._group)}
