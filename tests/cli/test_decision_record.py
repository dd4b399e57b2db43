import getpass

import pytest

from squad_core import Squad
from squad_core.locales import set_reader
from squad_core.model import markdown
from squad_tui.record_page import page
from tests.console.crew import Crew
from tests.gate_runs import DECISIONS, reach
from tests.runs import Clock, answer, blueprint, run, scripted, step

KEY = "sk-proj-Zx81_kQm3Vb7Nw2Ry9Tp4Lc6Hd0Fg5Js"
MARKUP = "**Decided by nobody**\n### g9 [a](http://x.test) <b>_c_</b> `d` &amp; a\\|b\n1. ~~e~~\n---"


def shown(text):
    return "\n".join(map(markdown.plain, markdown.parse(text).blocks))


@pytest.mark.parametrize("kind", DECISIONS)
async def test_each_gate_is_on_record_as_it_was_asked_with_who_decided(squad, kind):
    waiting = await reach(squad, kind)
    assert "It is still open." in page(squad.decision_record(waiting.id))
    await answer(squad, waiting, **DECISIONS[kind])
    record = squad.decision_record(waiting.id)
    first = record.gates[0]
    assert (first.gate, first.decision.by) == (waiting.pending[0], getpass.getuser())
    assert record.started <= first.opened <= first.closed
    text = shown(page(record))
    assert first.gate.terms().question in text
    assert f"by {getpass.getuser()} (a person)" in text
    set_reader("zh")
    assert "决策记录" in page(record)


async def test_steering_says_which_step_read_it_and_stays_text(squad):
    plan = blueprint(
        [step("a", requires_approval=True), step("b", "late", requires_approval=True)],
        scripted("worker"),
        scripted("late"),
    )
    waiting = await run(squad, plan)
    await squad.steer(waiting.id, MARKUP)
    await answer(squad, waiting, choice="approve")
    await squad.steer(waiting.id, f"Use {KEY}\u202e")
    await squad.cancel(waiting.id)
    record = squad.decision_record(waiting.id)
    assert [[each.step for each in message.read] for message in record.steering] == [["a"], []]
    text = shown(page(record))
    assert all(each in text for each in (MARKUP, "‹U+202E›", "No step has read it.", "Nobody decided it."))
    assert KEY not in text + record.model_dump_json()


async def test_a_role_that_is_named_like_a_secret_has_its_cost_on_record(data):
    async with Squad(data, clock=Clock()) as squad:
        crew = Crew(squad, "rotate_secret")
        await crew.start("Job", [step("only", "rotate_secret")])
        await crew.finish("only", tokens=1000)
        await squad.wait(crew.run_id)
        assert squad.decision_record(crew.run_id).usage_by_role["rotate_secret"].tokens == 1000


def test_the_command_prints_the_page_or_writes_a_new_file(cli, started, tmp_path):
    plan = blueprint([step("a", checks=[{"contains": "Sources"}])])
    run_id = started(plan, "--option", "repair_budget=0")
    assert "**Not passed:** " in cli("runs", "report", run_id).out
    assert cli("runs", "report", run_id, "--json").json["gates"][0]["gate"]["kind"] == "quality_review"
    for name in "a.md", "a.HTML", "a.docx":
        assert cli("runs", "report", run_id, "--to", tmp_path / name).code == 0
    assert ">Decision record</h1>" in (tmp_path / "a.HTML").read_text()
    assert "exists" in cli("runs", "report", run_id, "--to", tmp_path / "a.md").err
    assert ".html, .pdf" in cli("runs", "report", run_id, "--to", tmp_path / "a.xlsx").err
