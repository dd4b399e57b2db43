"""The routes of the inbox and of kept permissions. The agent token reaches none of them."""

from contextlib import suppress
from typing import Annotated

from fastapi import Path

from squad_core.locales import phrase
from squad_core.model.errors import SquadError
from squad_core.model.gate_groups import GateGroup, GroupAnswer
from squad_core.model.kept_permissions import KeptPermission
from squad_core.server.commands import Deciding
from squad_core.server.routing import Caller, router

routes = router("gates")


class GroupDecision(Deciding):
    group: str
    gates: tuple[str, ...]
    """The `name` of each gate that the decision is for."""


@routes.get("/inbox")
def inbox(squad: Caller, project: str | None = None) -> list[GateGroup]:
    """The open gates of all runs. Those that ask exactly the same thing are one group."""
    return squad.inbox(project)


@routes.post("/inbox/respond")
async def respond_to_group(squad: Caller, body: GroupDecision) -> GroupAnswer:
    """Decides the named gates of a group. One that has been settled or has changed is in `left_out`."""
    answered = await squad.respond_to_group(
        body.group,
        body.gates,
        choice=body.choice,
        answer=body.answer,
        actor=body.actor,
        by=phrase("the HTTP API"),
    )
    for name in answered.decided if body.wait else ():
        # The decision stands, whatever becomes of one run.
        with suppress(SquadError):
            await squad.wait(name.partition(":")[0].strip())
    return answered


@routes.get("/permissions")
def kept_permissions(squad: Caller, project: str | None = None) -> dict[str, KeptPermission]:
    """By their ids."""
    return squad.kept_permissions(project)


@routes.delete("/permissions/{id}")
def revoke_permission(squad: Caller, permission: Annotated[str, Path(alias="id")]) -> KeptPermission:
    """Takes it back, for runs in flight too."""
    return squad.revoke_permission(permission)
