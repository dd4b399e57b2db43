from squad_tui.demo.scenario import scenarios
from squad_tui.demo.tour import Demo
from tests.console.harness import opened, sees
from tests.runs import until


async def test_the_console_plays_every_scenario_and_offers_them_again(data):
    async with opened(data, tour=Demo(pace=0)) as pilot:
        squad = pilot.app.link.squad
        await pilot.press("n")
        await sees(pilot, "Play a scenario", *(each.title for each in scenarios()))
        await until(lambda: len(squad.runs()) == len(scenarios()))
        await pilot.press(*["down"] * ([each.key for each in scenarios()].index("review") + 1), "enter")
        await until(lambda: len(squad.runs()) > len(scenarios()))
        assert [run.topology for run in squad.runs()].count("review") == 2
        await sees(pilot, "Review the reset", "给产品起名")
