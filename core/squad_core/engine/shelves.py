"""The registries as the facade shows them: anyone reads, the operator removes, and only the facade adds."""

from collections.abc import Callable
from typing import Generic

from squad_core.workspace.registry import Listing, Registry, T
from squad_core.workspace.workflows import Workflows


class Shelf(Generic[T]):
    def __init__(self, registry: Registry[T], noun: str, as_operator: Callable[[str], None]) -> None:
        self._registry: Registry[T] = registry
        self._noun, self._as_operator = noun, as_operator

    def get(self, key: str) -> T:
        return self._registry.get(key)

    def list(self) -> Listing[T]:
        return self._registry.list()

    def remove(self, key: str) -> None:
        self._as_operator(f"remove a {self._noun}")
        self._registry.remove(key)


class WorkflowShelf:
    def __init__(self, workflows: Workflows) -> None:
        self.get, self.list, self.read = workflows.get, workflows.list, workflows.read
