"""Runs of one built-in agent. Each call opens an engine of its own, so each is a restart."""

from squad_core import Squad
from tests.model_server import calls
from tests.runs import answer, blueprint, run, step

KEY = "the-providers-own-key"


def job(role, **fields):
    return blueprint([step("a", **fields)], {"key": "worker", **role})


def sh(*commands):
    return calls(*(("shell", {"command": each}) for each in commands))


async def begin(data, plan, **options):
    async with Squad(data) as squad:
        return await run(squad, plan, **options)


async def decide(data, waiting, choice, **more):
    async with Squad(data) as squad:
        return await answer(squad, waiting, choice=choice, **more)


async def resume(data, run_id):
    async with Squad(data) as squad:
        await squad.resume(run_id)
        return await squad.wait(run_id)


def asked(waiting):
    (gate,) = waiting.pending
    assert gate.kind == "permission"
    return gate.context
