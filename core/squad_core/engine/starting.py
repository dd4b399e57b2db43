"""Turns a request into a new run, or refuses it before anything is written."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import JsonValue

from squad_core.engine import planner
from squad_core.engine.engine import Engine
from squad_core.engine.resources import Resources
from squad_core.model import limits
from squad_core.model.contract import parse
from squad_core.model.entries import Proposed, RunCreated
from squad_core.model.errors import InvalidInput
from squad_core.model.materials import Material
from squad_core.model.options import Options, RunRequest
from squad_core.model.plans import Blueprint, Proposal
from squad_core.model.recommend import match_blueprint
from squad_core.model.text import language_of
from squad_core.workspace.ownership import Ownership


async def start(engine: Engine, request: RunRequest) -> str:
    resources = engine.resources
    settings = resources.refresh_settings()
    goal = checked_text(request.goal, "The goal")
    blueprint = _blueprint(resources, request.task_key, goal)
    options = options_for(settings.options, blueprint, request.options)
    resources.planners.require(options.planner)
    proposal = await _plan_at_once(resources, goal, options, blueprint)
    if blueprint and proposal and proposal.plan:
        blueprint = blueprint.but(steps=(), roles=())
    with new_folder(engine) as ownership:
        materials = await _gather(engine, request, ownership.path)
    created = RunCreated(
        run_id=ownership.run_id,
        goal=goal,
        options=options,
        default_mode=settings.hitl_mode,
        blueprint=blueprint,
        materials=materials,
    )
    await engine.create(ownership, created, [Proposed(proposal=proposal)] if proposal else [])
    return ownership.run_id


def checked_text(text: str, what: str) -> str:
    text = text.replace("\r\n", "\n").strip().removeprefix("\ufeff")
    if not text:
        raise InvalidInput(f"{what} is empty. Write what you want to say.")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInput(f"{what} is not valid UTF-8. Check your terminal's encoding.") from None
    if size > limits.GOAL_BYTES:
        raise InvalidInput(f"{what} is over the limit of 1 MB. Give long text as materials.")
    return text


def options_for(
    defaults: dict[str, JsonValue], blueprint: Blueprint | None, given: dict[str, JsonValue]
) -> Options:
    merged: dict[str, object] = dict(defaults)
    if blueprint:
        merged |= blueprint.options.model_dump(exclude_unset=True)
        merged |= {"topology": blueprint.topology} if blueprint.topology else {}
    return parse(Options, merged | given, "The run's options")


def _blueprint(resources: Resources, task_key: str, goal: str) -> Blueprint | None:
    if task_key:
        return resources.blueprints.get(task_key)
    return match_blueprint(goal, resources.blueprints.list().items)


async def _plan_at_once(
    resources: Resources, goal: str, options: Options, blueprint: Blueprint | None
) -> Proposal | None:
    """The rule planner needs no model, so what is wrong with its plan is found before there is a run."""
    if options.planner != "rule":
        return None
    proposal = await planner.propose(
        resources, goal, options.language or language_of(goal), options, blueprint
    )
    for role in proposal.plan.roles if proposal.plan else ():
        resources.require_model(role, options)
    return proposal


@contextmanager
def new_folder(engine: Engine) -> Iterator[Ownership]:
    """A new run's folder, which is no run until it has a journal, and goes again if filling it fails."""
    ownership = Ownership.take(engine.directory, engine.directory.new_run(engine.clock()))
    assert ownership is not None
    try:
        yield ownership
    except BaseException:
        shutil.rmtree(ownership.path, ignore_errors=True)
        ownership.release()
        raise


async def _gather(engine: Engine, request: RunRequest, run_path: str) -> tuple[Material, ...]:
    if not request.materials:
        return ()
    from squad_core.workspace.materials import gather, survey

    sources = await asyncio.to_thread(survey, request.materials, exclude=engine.directory.root)
    return await asyncio.to_thread(gather, sources, Path(run_path, "context"))
