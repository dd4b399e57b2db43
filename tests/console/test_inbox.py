"""The gates of all runs in one place, and how a new one calls the operator."""

import time

from squad_core import Squad
from tests.console.harness import opened, ready, sees
from tests.gate_runs import reach
from tests.runs import Clock, blueprint, leaves, run, scripted, step, until


async def test_gates_are_listed_by_severity_and_then_age_and_enter_opens_one(data):
    async with Squad(data, clock=(clock := Clock())) as squad:
        gap = {"question": "Is the rate set?", "blocking": True, "wait_field": "rate"}
        may_clear = await run(squad, blueprint([step("wait")], scripted("worker", leaves(gaps=[gap]))))
        clock.now += 60
        older = await reach(squad, "gap")
        clock.now += 60
        newer = await reach(squad, "permission")
        async with opened(data, clock=clock) as pilot:
            await pilot.press("i")
            await sees(pilot, "3 open gates", "may clear itself")
            assert [each.run_id for each in pilot.app.main.live.inbox] == [older.id, newer.id, may_clear.id]
            await squad.cancel(may_clear.id)
            await sees(pilot, "2 open gates")
            await pilot.press("enter")
            await until(lambda: pilot.app.gate_presenter.dialog)
            assert pilot.app.gate_presenter.dialog.run_id == pilot.app.main.live.selected == older.id


async def test_only_a_new_gate_rings_and_it_rings_once(data, squad):
    await reach(squad, "gap")
    async with opened(data, clock=time.time) as pilot:
        rings = []
        pilot.app.bell = lambda: rings.append(1)
        waiting = await reach(squad, "permission")
        await until(lambda: rings)
        await squad.steer(waiting.id, "Go on")
        pilot.app.main.live.heard({""})
        await ready(pilot)
        assert len(rings) == 1
        assert pilot.app.title.startswith("▲ 2 need you")
