"""The job on agent-squad, through its facade and its command line."""

import asyncio
import json
import sys
from collections import Counter
from pathlib import Path

from pydantic import JsonValue

from benchmarks.workloads.job import Job, Shape, job_from_arguments, output_of, require
from squad_core.backends.contract import Assignment
from squad_core.model.endings import RunStatus
from squad_core.model.entries import StepDelivered
from squad_core.model.reports import Run
from squad_core.squad import Squad

SPEAKERS = ("first", "second", "third")


async def run_functions(job: Job, squad: Squad) -> None:
    async def body(assignment: Assignment) -> str:
        return await job.async_work(assignment.run_id, int(assignment.step.id.rpartition("-")[2]) - 1)

    options: dict[str, JsonValue] = {}
    steps = _steps(job)
    if job.shape is Shape.CHAT:
        options = {"topology": "group_chat", "max_turns": job.steps}
        steps = [{"id": role, "role": role, "task": "Speak."} for role in SPEAKERS]
    for role in ("worker", *SPEAKERS):
        squad.add_role({"key": role}, body)
    squad.add_blueprint({"key": "job", "steps": steps})
    with job.timed():
        runs = await asyncio.gather(*(_run(job, squad, options) for _ in range(job.runs)))
    job.check_calls()
    for run in runs:
        _require_status(run, RunStatus.COMPLETED)


async def lead(job: Job, squad: Squad) -> None:
    """A leader gives all the tasks in one turn, and closes in the next."""

    async def member(assignment: Assignment) -> str:
        return await job.async_work(assignment.run_id, int(assignment.step.task))

    tasks = [{"role": "worker", "task": str(number)} for number in range(job.steps)]
    turns = {"action": "delegate", "tasks": tasks}, {"action": "close", "deliverable": "task-1a"}
    leader = {
        "key": "boss",
        "backend": "scripted",
        "replies": [{"output": json.dumps(each)} for each in turns],
    }
    squad.add_role({"key": "worker"}, member)
    squad.add_blueprint({"key": "job", "roles": [leader], "steps": [_step(0, None)]})
    with job.timed():
        run = await _run(job, squad, {"topology": "leader", "leader_role": "boss"})
    job.check_calls()
    _require_status(run, RunStatus.COMPLETED)


async def answer_gate(job: Job, squad: Squad) -> None:
    """The role is scripted, since the command line cannot call a function of this process."""
    role = {"key": "worker", "backend": "scripted", "replies": [{"output": output_of(0)}]}
    last = {**_step(job.steps, job.steps - 1), "requires_approval": True}
    squad.add_blueprint({"key": "job", "roles": [role], "steps": [*_steps(job), last]})
    waiting = await _run(job, squad, {})
    _require_status(waiting, RunStatus.WAITING)
    require(len(_deliveries(squad, waiting)) == job.steps, "the gate did not open just before the last step")
    await squad.close()

    program = Path(sys.executable).with_name("agent-squad")
    job.time_process([program, "runs", "respond", waiting.id, "--choice", "approve", "--data", job.folder])

    async with Squad(job.folder) as reader:
        run = reader.inspect(waiting.id)
        _require_status(run, RunStatus.COMPLETED)
        once_each = Counter(f"step-{number + 1}" for number in range(job.steps + 1))
        require(_deliveries(reader, run) == once_each, "some step did not deliver exactly once")


async def _run(job: Job, squad: Squad, options: dict[str, JsonValue]) -> Run:
    room = job.steps + len(SPEAKERS)
    settings = {"durability": "step", "max_parallel": room, "max_steps": room, **options}
    return await squad.wait(await squad.start("Do the job", task_key="job", materials=(), **settings))


def _steps(job: Job) -> list[dict[str, object]]:
    return [_step(n, n - 1 if n != lane[0] else None) for lane in job.lanes for n in lane]


def _step(number: int, after: int | None) -> dict[str, object]:
    needs = [] if after is None else [f"step-{after + 1}"]
    return {"id": f"step-{number + 1}", "role": "worker", "task": "Do the next part.", "needs": needs}


def _deliveries(squad: Squad, run: Run) -> Counter[str]:
    """Of the run's own steps. The engine's check of the deliverable is journaled as a step too."""
    own = {step.id for step in run.steps}
    entries = (entry for record in squad.history(run.id).records for entry in record.entries)
    return Counter(entry.step for entry in entries if isinstance(entry, StepDelivered) and entry.step in own)


def _require_status(run: Run, status: RunStatus) -> None:
    require(run.status is status, f"the run is {run.status}, not {status} ({run.reason})")


async def main() -> None:
    job = job_from_arguments()
    async with Squad(job.folder) as squad:
        await {Shape.GATE: answer_gate, Shape.LEADER: lead}.get(job.shape, run_functions)(job, squad)
    job.print_figures()


if __name__ == "__main__":
    asyncio.run(main())
