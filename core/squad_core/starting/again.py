"""The request that would start an earlier run's job anew.

It holds what the operator asked for, and nothing that happened afterwards: no approval, permission, answer,
steering or result.
"""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from squad_core.engine.engine import Engine
from squad_core.files.user_files import shown
from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput, Refused
from squad_core.model.plans import Asked, Blueprint, RunRequest
from squad_core.model.roles import Role, Shell
from squad_core.model.state import RunState

_COPIES = "context/materials"


async def request_of(engine: Engine, run_id: str) -> RunRequest:
    """Its files and project are named by their paths, so the new run reads them as they are by then.

    A revision stands for the run that it revises, with the files that were added since.
    """
    old, _ = await asyncio.to_thread(engine.catalog.state, run_id)
    copies = Path(engine.directory.path(run_id), _COPIES)
    origins = dict.fromkeys(
        Path(each.origin) if each.origin else copies / each.path for each in old.materials
    )
    while old.created.revises:
        original = old.created.original or old.created.revises
        if not await asyncio.to_thread(engine.catalog.summary, original):
            raise Refused(
                phrase(
                    "Run {id} revises run {original}, which has been deleted with its request. Start a new run.",
                    id=run_id,
                    original=original,
                )
            )
        old, _ = await asyncio.to_thread(engine.catalog.state, original)
    created = old.created
    if created.fixes:
        raise Refused(
            phrase(
                "Run {id} fixed a review's findings. To do that again, fix run {review}.",
                id=old.id,
                review=created.fixes,
            )
        )
    asked = created.asked or _guessed(old)
    registered = {each.key for each in (await asyncio.to_thread(engine.resources.blueprints.list)).items}
    used = created.blueprint.key if created.blueprint else ""
    matched = used if used in registered and not (asked.blueprint or asked.workflow) else ""
    return RunRequest(
        goal=created.goal,
        task_key=asked.task_key or matched,
        blueprint=asked.blueprint and await _own_blueprint(asked, asked.blueprint, old),
        workflow=asked.workflow,
        inputs=asked.inputs,
        materials=tuple(origins),
        project=Path(created.project.path) if created.project else None,
        # The project remembers its test command, and may have been given a newer one.
        options={name: value for name, value in asked.options.items() if name != "test_command"},
    )


def require_materials(paths: Sequence[Path], run_path: str) -> None:
    """The run's own copies may be stale, so they are offered and never taken unasked."""
    for path in paths:
        if not os.path.exists(os.path.expanduser(path)):
            problem = phrase(
                "The material {path} is no longer there. Name the files with --materials."
                " The earlier run's copies are in {folder}.",
                path=shown(path),
                folder=shown(Path(run_path, _COPIES)),
            )
            raise InvalidInput(problem, {"materials": problem})


def _guessed(old: RunState) -> Asked:
    """For a run that was stored before requests were: the options that it ran with."""
    blueprint = old.created.blueprint
    options = old.created.options.model_dump(mode="json", exclude_defaults=True)
    return Asked(task_key=blueprint.key if blueprint else "", options=options)


async def _own_blueprint(asked: Asked, blueprint: Blueprint, old: RunState) -> Blueprint:
    steps = blueprint.steps
    if asked.steps_left_out and (plan := old.proposals[0].plan):
        steps = plan.steps
    return blueprint.but(steps=steps, roles=tuple([await _confined(each) for each in blueprint.roles]))


async def _confined(role: Role) -> Role:
    """The shell may have been allowed because there was a sandbox. Where there is none now, it asks."""
    from squad_core.processes import sandbox

    unconfined = role.bash_permission is Shell.ALLOW and role.traits.uses_model and await sandbox.problem()
    return role.but(bash_permission=Shell.ASK) if unconfined else role
