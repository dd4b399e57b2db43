"""The routes that start runs and give them orders. A run belongs to the engine, never to a connection."""

from contextlib import nullcontext, suppress
from typing import Annotated

from fastapi import Body
from fastapi.concurrency import run_in_threadpool
from pydantic import BeforeValidator, Field, JsonValue

from squad_core.locales import phrase
from squad_core.model.comments import Comment
from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput, Refused
from squad_core.model.gates import Actor
from squad_core.model.options import Options
from squad_core.model.plans import RunRequest
from squad_core.model.reports import Blackboard, Run
from squad_core.model.roles import Mode
from squad_core.server.routing import Caller, RunId, router
from squad_core.squad import Squad
from squad_core.starting.fix import Fix
from squad_core.starting.fork import Fork

routes = router("runs")


class GoOn(Contract):
    wait: bool = True
    """False returns the run at once, and not when it waits or ends."""


class NewRun(GoOn):
    goal: str
    task_key: str = ""
    backend: str = ""
    hitl_mode: Mode | None = None
    options: Options = Field(default_factory=Options)


class Deciding(GoOn):
    choice: str = ""
    answer: str = ""
    actor: Annotated[Actor, BeforeValidator(lambda given: Actor.HUMAN if given == "" else given)] = (
        Actor.HUMAN
    )


class Answer(Deciding):
    request_id: str = ""
    """May be left out when just one gate is open."""


class NewFork(Fork, GoOn):
    pass


class NewFix(Fix, GoOn):
    pass


class Again(GoOn):
    goal: str | None = None


class Revision(GoOn):
    instruction: str = ""
    comments: tuple[Comment, ...] = ()


class Applying(Contract):
    branch: str | None = Field(None, min_length=1)
    """Makes one commit on this new branch, and leaves the work tree alone."""
    only: tuple[str, ...] | None = Field(None, min_length=1)
    leave_out: tuple[str, ...] = ()
    """Both name files, folders, or hunks as `PATH:LINE`."""
    message: str = ""


class Applied(Contract):
    applied: list[str]
    whole: bool
    """False while something is left to apply. The run's checks ran on the whole."""


class Fields(Contract):
    fields: dict[str, JsonValue]


class Steering(Contract):
    """Text for the agents at work and the steps to come, blackboard fields, or both."""

    text: str = ""
    step: str = ""
    """Only this step gets the text."""
    now: bool = False
    """Also cuts off the reply or command in flight."""
    fields: dict[str, JsonValue] = Field(default_factory=dict)


class Steered(Run):
    cannot_listen: tuple[str, ...] = ()
    """The steps at work whose backend takes no message before its next attempt."""


class Paused(Run):
    cannot_hold: tuple[str, ...] = ()
    """The steps at work whose backend cannot hold, and that go on to their end."""


class Stopping(Contract):
    step: str


class Resumption(GoOn):
    fields: dict[str, JsonValue] = Field(default_factory=dict)


class Pausing(Contract):
    now: bool = False
    """Cuts the running steps off."""


class Renaming(Contract):
    title: str
    """An empty one brings back the goal."""


class Woken(Contract):
    woken: list[str]


@routes.post("/runs")
async def start_run(squad: Caller, body: NewRun) -> Run:
    """Returns the run when it waits or ends, or at once with `"wait": false`."""
    options = body.options.model_dump(mode="json", exclude_unset=True)
    for name, value in {
        "backend": body.backend,
        "hitl_mode": body.hitl_mode and body.hitl_mode.value,
    }.items():
        if value and options.setdefault(name, value) != value:
            raise InvalidInput(
                f"{name} and options.{name} disagree. Give one of them.", {name: "differs from the option."}
            )
    run = await squad.launch(RunRequest(goal=body.goal, task_key=body.task_key, options=options))
    return await _report(squad, run, body.wait)


@routes.post("/runs/{id}/respond")
async def respond(squad: Caller, run: RunId, body: Answer) -> Run:
    """Decides a gate. The same decision again succeeds; another is a 409."""
    await squad.respond(
        run,
        body.request_id,
        choice=body.choice,
        answer=body.answer,
        actor=body.actor,
        by=phrase("the HTTP API"),
    )
    return await _report(squad, run, body.wait)


@routes.post("/runs/{id}/steer")
async def steer(squad: Caller, run: RunId, body: Steering) -> Steered:
    missed = []
    # The text goes first, so that a step that the fields wake gets it.
    if body.text or body.step or body.now or not body.fields:
        missed = await run_in_threadpool(squad.cannot_listen, run, body.step.strip())
        await squad.steer(run, body.text, step=body.step, now=body.now)
    if body.fields:
        await squad.set_fields(run, body.fields)
    return Steered(**dict(await _report(squad, run)), cannot_listen=tuple(missed))


@routes.post("/runs/{id}/stop")
async def stop_step(squad: Caller, run: RunId, body: Stopping) -> Run:
    """Ends one step. The run's `pending` then has a gate that offers to go on, to start it over or to skip it."""
    await squad.stop_step(run, body.step)
    return await _report(squad, run)


@routes.post("/runs/{id}/blackboard")
async def set_fields(squad: Caller, run: RunId, body: Fields) -> Blackboard:
    """A field that is set here wakes the steps that wait for it."""
    await squad.set_fields(run, body.fields)
    return await run_in_threadpool(squad.blackboard, run)


@routes.post("/runs/{id}/resume")
async def resume(
    squad: Caller, run: RunId, body: Annotated[Resumption, Body(default_factory=Resumption)]
) -> Run:
    """Sets the fields, if there are any, and goes on with a paused run."""
    if body.fields:
        await squad.set_fields(run, body.fields)
    # The fields may have woken it, and a running run refuses to be resumed.
    with suppress(Refused) if body.fields else nullcontext():
        await squad.resume(run)
    return await _report(squad, run, body.wait)


@routes.post("/runs/{id}/pause")
async def pause(squad: Caller, run: RunId, body: Annotated[Pausing, Body(default_factory=Pausing)]) -> Paused:
    working = [] if body.now else await run_in_threadpool(squad.cannot_hold, run)
    await squad.pause(run, now=body.now)
    return Paused(**dict(await _report(squad, run)), cannot_hold=tuple(working))


@routes.post("/runs/{id}/cancel")
async def cancel(squad: Caller, run: RunId) -> Run:
    await squad.cancel(run)
    return await _report(squad, run)


@routes.post("/runs/{id}/retry")
async def retry(squad: Caller, run: RunId, body: Annotated[GoOn, Body(default_factory=GoOn)]) -> Run:
    """Goes on with a failed or cancelled run from where it stopped."""
    await squad.retry(run)
    return await _report(squad, run, body.wait)


@routes.post("/runs/{id}/fork")
async def fork(squad: Caller, run: RunId, body: Annotated[NewFork, Body(default_factory=NewFork)]) -> Run:
    """Starts a new run from journal line `at`, or from just before `step`, and returns that run."""
    return await _report(squad, await squad.fork(run, **body.model_dump(exclude={"wait"})), body.wait)


@routes.post("/runs/{id}/again")
async def again(squad: Caller, run: RunId, body: Annotated[Again, Body(default_factory=Again)]) -> Run:
    """Starts a new run as this one was started, and returns that run. No work or approval carries over."""
    return await _report(squad, await squad.again(run, goal=body.goal), body.wait)


@routes.post("/runs/{id}/fix")
async def fix(squad: Caller, run: RunId, body: Annotated[NewFix, Body(default_factory=NewFix)]) -> Run:
    """Starts a new run that fixes this review's findings, and returns that run."""
    return await _report(squad, await squad.fix(run, **body.model_dump(exclude={"wait"})), body.wait)


@routes.post("/runs/{id}/revise")
async def revise(squad: Caller, run: RunId, body: Revision) -> Run:
    """Starts a linked run in which the last author revises the result, and returns that run."""
    return await _report(squad, await squad.revise(run, body.instruction, body.comments), body.wait)


@routes.post("/runs/{id}/apply")
def apply(squad: Caller, run: RunId, body: Annotated[Applying, Body(default_factory=Applying)]) -> Applied:
    """Puts the run's changes into the project that it was started on."""
    paths = squad.apply(
        run, body.branch or "", only=body.only or (), leave_out=body.leave_out, message=body.message
    )
    return Applied(applied=paths, whole=all(each.whole for each in squad.files(run).applications()[-1:]))


@routes.post("/runs/{id}/rename")
def rename(squad: Caller, run: RunId, body: Renaming) -> Run:
    squad.rename(run, body.title)
    return squad.inspect(run)


@routes.post("/wakeups/sweep")
async def sweep(squad: Caller) -> Woken:
    """Wakes the runs that are due now."""
    return Woken(woken=await squad.sweep())


async def _report(squad: Squad, run: str, wait: bool = False) -> Run:
    return await (squad.wait(run) if wait else run_in_threadpool(squad.inspect, run))
