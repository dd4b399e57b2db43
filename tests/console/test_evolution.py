"""A run that ends in the console is learned from there."""

from squad_core import Squad
from tests.console.harness import opened
from tests.runs import Clock, blueprint, run, step, until


async def test_a_run_that_the_console_ends_leaves_its_pitfall(data):
    plan = blueprint([step("a", checks=[{"contains": "Sources"}])], options={"repair_budget": 0})
    async with Squad(data, clock=Clock()) as squad:
        waiting = await run(squad, plan)
    async with opened(data) as pilot:
        await pilot.app.link.call(lambda own: own.respond(waiting.id, choice="fail"))
        await until(lambda: squad.pitfalls.list())
    assert [each.runs for each in squad.pitfalls.list()] == [(waiting.id,)]
