"""The routes of roles and blueprints. They are plain functions, so each runs in a thread."""

from typing import Annotated

from fastapi import Query

from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput
from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role
from squad_core.server.routing import Caller, router

routes = router("registries")


class RoleAtKey(Role):
    """A role that may leave its key to the path."""

    key: str = ""


class Derivation(Contract):
    base_role: str
    key: str
    description: str = ""
    instructions: str = ""


class Recommendation(Contract):
    role: Role
    score: float


@routes.get("/roles")
def list_roles(squad: Caller) -> tuple[Role, ...]:
    return squad.roles.list().items


@routes.post("/roles", status_code=201)
def add_role(squad: Caller, role: Role) -> Role:
    """Registers a role, or replaces the one with its key."""
    return squad.add_role(role)


@routes.post("/roles/derive", status_code=201)
def derive_role(squad: Caller, body: Derivation) -> Role:
    """Specializes a role. The new one has its base's rights."""
    return squad.derive_role(body.base_role, body.key, body.description, body.instructions)


@routes.get("/roles/recommend")
def recommend_roles(squad: Caller, q: Annotated[str, Query(description="A task.")]) -> list[Recommendation]:
    """The roles that fit, best first."""
    return [Recommendation(role=role, score=score) for role, score in squad.recommend(q)]


@routes.put("/roles/{key}")
def put_role(squad: Caller, key: str, role: RoleAtKey) -> Role:
    if role.key not in ("", key):
        raise InvalidInput(
            f"The path names the role {key!r}, and the body {role.key!r}. Give one key.",
            {"key": "differs from the path."},
        )
    return squad.add_role(role.model_dump(exclude_unset=True) | {"key": key})


@routes.delete("/roles/{key}", status_code=204)
def remove_role(squad: Caller, key: str) -> None:
    squad.roles.remove(key)


# Blueprints come back as they were written: a default that was spelled out would override config.toml.
@routes.get("/blueprints", response_model_exclude_unset=True)
def list_blueprints(squad: Caller) -> tuple[Blueprint, ...]:
    return squad.blueprints.list().items


@routes.post("/blueprints", status_code=201, response_model_exclude_unset=True)
def add_blueprint(squad: Caller, blueprint: Blueprint) -> Blueprint:
    """Registers a blueprint, or replaces the one with its key."""
    return squad.add_blueprint(blueprint)


@routes.delete("/blueprints/{key}", status_code=204)
def remove_blueprint(squad: Caller, key: str) -> None:
    squad.blueprints.remove(key)
