"""Short ways to set up runs through the public API, and to look at what they did."""

import asyncio
import json
from pathlib import Path

from squad_core.model.entries import StepDelivered


def scripted(key, *replies, **fields):
    """A reply is its output, or a whole reply."""
    replies = [{"output": reply} if isinstance(reply, str) else reply for reply in replies or [f"by {key}"]]
    return {"key": key, "backend": "scripted", "replies": replies, **fields}


def leaves(output="done", **files):
    """A reply with control files: `leaves(gaps=[…])` writes gaps.json."""
    return {"output": output, "files": {f"{name}.json": value for name, value in files.items()}}


def step(id, role="worker", **fields):
    return {"id": id, "role": role, "task": f"Do {id}.", **fields}


def blueprint(steps, *roles, key="job", **fields):
    return {"key": key, "roles": list(roles or [scripted("worker")]), "steps": steps, **fields}


async def start(squad, plan, goal="Do the job", **options):
    squad.add_blueprint(plan)
    return await squad.start(goal, task_key=plan["key"], **{"retry_delay_s": 0, **options})


async def run(squad, plan, goal="Do the job", **options):
    return await squad.wait(await start(squad, plan, goal, **options))


async def answer(squad, waiting, gate="", **decision):
    await squad.respond(waiting.id, gate, **decision)
    return await squad.wait(waiting.id)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


def statuses(result):
    return {each.id: each.status.value for each in result.steps}


def attempts(result):
    return {each.id: each.attempts for each in result.steps}


def output(result):
    return Path(result.deliverable).read_text()


def folder(result, step_id):
    return Path(result.folder, next(each.folder for each in result.steps if each.id == step_id))


def brief(result, step_id):
    return (folder(result, step_id) / "TASK.md").read_text()


def files_of(result):
    return {path: path.read_bytes() for path in Path(result.folder).rglob("*") if path.is_file()}


def view(result, name):
    return json.loads(Path(result.folder, name).read_text())


def deliveries(squad, run_id):
    """The step of each delivery in the journal, in order."""
    records = squad.history(run_id).records
    return [entry.step for record in records for entry in record.entries if isinstance(entry, StepDelivered)]


class Clock:
    def __init__(self, now=1_800_000_000.0):
        self.now = now

    def __call__(self):
        return self.now
