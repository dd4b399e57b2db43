"""How the inbox and a group's dialog look on a small screen. The runs are in English, whoever reads."""

import pytest

from squad_core.locales import set_reader
from tests.console.harness import console, ready, sees
from tests.gate_runs import asking_to_run, reach

GOALS = [
    "Fix the rounding of refunds",
    "修复优惠券过期的判断",
    "Add a CSV export for invoices",
    "Upgrade the mail client",
]


async def gates(squad):
    for goal in GOALS:
        await asking_to_run(squad, goal=goal)
        squad.clock.now += 60
    await asking_to_run(squad, "pytest -q -x", "Speed up the checkout tests")
    squad.clock.now += 60
    await reach(squad, "quality_review")


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("screen", ["inbox", "group"])
def test_gates_of_several_runs(snap_compare, data, screen, language):
    async def play(pilot):
        await ready(pilot)
        await pilot.app.link.call(gates)
        pilot.app.main.live.heard({""})
        await ready(pilot)
        await pilot.press("i")
        await sees(pilot, "4× ", ("6 open gates", "6 个"))
        if screen == "group":
            await pilot.press("enter")
            await sees(pilot, GOALS[0])
            await sees(pilot, ("One decision", "一次处理"))
        pilot.app.clear_notifications()
        await pilot.pause()

    set_reader(language)
    app = console(data)
    try:
        assert snap_compare(app, terminal_size=(80, 24), run_before=play)
    finally:
        app.link.close()
