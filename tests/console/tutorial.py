"""The Chinese tutorial's screens, on its own sample files."""

from pathlib import Path

from squad_tui.console.screens.starting.new_run import NewRunForm
from tests.console.crew import Crew
from tests.console.harness import ready, sees, shows
from tests.console.scenes import Scene
from tests.runs import step

GOAL = "二季度各门店表现如何？写一页报告给区域经理。"
MATERIALS = "examples/tutorial/zh"
REPORT = """# 二季度门店报告

杭州店销售额升至 138 万元[^1]，延长营业带来了晚间订单[^2]。

成都店降至 84 万元[^3]，原因是门前道路施工[^4]。

[^1]: 销售.csv: "杭州,二季度,138"
[^2]: 门店情况.txt: "晚间订单增多"
[^3]: 销售.csv: "成都,二季度,84"
[^4]: 门店情况.txt: "道路从四月起封闭施工"
"""


async def new_run(pilot):
    """It names the materials as the tutorial does, from the root of the repository."""
    provider = {"kind": "deepseek", "model": "deepseek-chat", "api_key": "not-a-key"}
    pilot.app.link.squad.save_setting(("providers", "deepseek"), provider)
    await pilot.app.push_screen(NewRunForm(pilot.app.link))
    await sees(pilot, "deepseek-chat")
    await pilot.press("ctrl+t", "down", "enter")
    await sees(pilot, "阅读者")
    pilot.app.focused.insert(GOAL)
    await pilot.press("tab")
    pilot.app.focused.insert(MATERIALS)
    await sees(pilot, "2 个文件")


async def _reported(squad):
    async def write(assignment):
        return REPORT

    crew = Crew(squad)
    squad.add_role({"key": "撰稿人"}, write)
    await crew.start(GOAL, [step("撰写", "撰稿人")], materials=sorted(Path(MATERIALS).iterdir()))
    await squad.wait(crew.run_id)
    return crew.run_id


async def report(pilot):
    await shows(pilot, await pilot.app.link.call(_reported))
    for key in "5", "enter":
        await pilot.press(key)
        await ready(pilot)
    await sees(pilot, "最接近")


SCENES = {"zh/new-run": Scene(new_run, (100, 28)), "zh/report": Scene(report, (110, 20))}
