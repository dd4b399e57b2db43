"""The part of the facade that is not about one run: roles, blueprints and settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from squad_core.engine.resources import Function, Resources
from squad_core.model.arrangement import check_graph
from squad_core.model.contract import parse
from squad_core.model.errors import Forbidden, InvalidInput
from squad_core.model.gates import Actor
from squad_core.model.materials import Material
from squad_core.model.plans import Blueprint
from squad_core.model.recommend import recommend
from squad_core.model.roles import Role
from squad_core.model.settings import ModelChoice, Provider, Settings
from squad_core.planning.contract import Planner
from squad_core.planning.derive import derive
from squad_core.topologies import TOPOLOGIES
from squad_core.workspace.config import save_setting
from squad_core.workspace.userfiles import read_definition, shown

if TYPE_CHECKING:
    from squad_core.llm.probe import Probe

Definition = Mapping[str, object] | Path
"""JSON data, or the file that holds it."""


class Library:
    def __init__(self, resources: Resources, actor: Actor) -> None:
        self.actor = actor
        self._resources = resources
        self.roles = resources.roles
        self.blueprints = resources.blueprints

    @property
    def settings(self) -> Settings:
        return self._resources.refresh_settings()

    def save_setting(self, path: tuple[str, ...], value: JsonValue) -> None:
        """Sets one value of config.toml, or removes it with None."""
        self._as_operator("change the settings")
        save_setting(self._resources.data, path, value)

    async def list_models(self, provider: Provider) -> list[str]:
        """Asks a provider, saved or not, what it offers."""
        from squad_core.llm.probe import list_models

        return await list_models(provider)

    async def probe_model(self, provider: Provider) -> "Probe":
        """Makes one call to the provider's model, to see whether it can use a tool."""
        from squad_core.llm.probe import probe

        return await probe(ModelChoice("", provider, provider.model))

    def add_role(self, role: Role | Definition, function: Function | None = None) -> Role:
        """Registers a role, or replaces the one with its key. With a function, only in this process."""
        self._as_operator("register a role")
        if not isinstance(role, Role):
            role = parse(Role, *_read(role, "The role"))
        if function:
            return self._resources.add_function(role, function)
        self._require_backend(role)
        self.roles.put(role)
        return role

    def derive_role(self, base: str, key: str, description: str = "", instructions: str = "") -> Role:
        if any(role.key == key.strip() for role in self.roles.list().items):
            raise InvalidInput(f"The role {key!r} exists. Choose another key.", {"key": "This role exists."})
        return self.add_role(derive(self.roles.get(base), key, description, instructions))

    def recommend(self, query: str) -> list[tuple[Role, float]]:
        return recommend(query, self._resources.known_roles()[0])

    def add_blueprint(self, blueprint: Blueprint | Definition) -> Blueprint:
        """Its steps may name roles that are registered later; a run checks those."""
        self._as_operator("register a blueprint")
        if not isinstance(blueprint, Blueprint):
            blueprint = parse(Blueprint, *_read(blueprint, "The blueprint"))
        for role in blueprint.roles:
            self._require_backend(role)
        check_graph(TOPOLOGIES[blueprint.run_topology].arrange(blueprint.steps))
        self.blueprints.put(blueprint)
        return blueprint

    def add_planner(self, name: str, planner: Planner) -> None:
        self._resources.planners.add(name, planner)

    def backends(self) -> list[str]:
        return self._resources.backends.names()

    def topologies(self) -> dict[str, str]:
        """What each is for, by name. The empty name is the step graph as written."""
        return {name: TOPOLOGIES[name].summary for name in ["", *TOPOLOGIES.names()]}

    def preview_materials(self, paths: Sequence[Path]) -> tuple[Material, ...]:
        """What a run would make of these, with nothing written."""
        from squad_core.workspace.materials import preview, survey

        return preview(survey(paths, exclude=self._resources.data))

    def _as_operator(self, deed: str) -> None:
        if self.actor is not Actor.HUMAN:
            raise Forbidden(f"Only the operator can {deed}, and this caller is an {self.actor}.")

    def _require_backend(self, role: Role) -> None:
        try:
            self._resources.backends.require(role.backend)
        except InvalidInput as error:
            raise InvalidInput(f"Role {role.key}: {error}", {"backend": str(error)}) from None


def _read(definition: Definition, noun: str) -> tuple[object, str]:
    return (
        (read_definition(definition), shown(definition))
        if isinstance(definition, Path)
        else (definition, noun)
    )
