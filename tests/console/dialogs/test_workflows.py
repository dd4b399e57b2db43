"""The example workflows, answered in the console."""

from tests.console.dialogs.scenes import open_gate
from tests.runs import until
from tests.workflows.flows import EXAMPLE, allow_scripts, briefing_model


async def waiting(seat, key):
    async def start(squad):
        squad.add_plugin(EXAMPLE)
        return await squad.wait(await squad.start_workflow(key))

    run_id = (await seat.app.link.call(start)).id
    await open_gate(seat.pilot, run_id)
    return run_id


async def test_demo_brief_offers_its_options_and_shows_the_brief_to_confirm(seated, model):
    model(briefing_model)
    async with seated() as seat:
        run_id = await waiting(seat, "demo.brief")
        await seat.sees("team", "management", "customers")
        await seat.press("down", "enter")
        await seat.closed()
        await until(lambda: "g2" in seat.squad.history(run_id).state.open_gates)
        await open_gate(seat.pilot, run_id)
        await seat.sees("Accept this brief?", "All is well.")
        await seat.press("down", "enter")
        assert await seat.ended(run_id) == "completed"


async def test_demo_script_takes_a_typed_answer(seated, data):
    allow_scripts(data)
    async with seated() as seat:
        run_id = await waiting(seat, "demo.script")
        await seat.press(*"Trip", "ctrl+s")
        assert await seat.ended(run_id) == "completed"
        assert seat.squad.history(run_id).state.output_of("checklist").startswith("# Trip")
