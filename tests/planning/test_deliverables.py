"""With the built-in team and no blueprint, each step is told what leads to a result that can be sent on."""

import re

import pytest

from squad_core import Squad
from squad_core.model.boards import LedgerEntry, LedgerKind
from squad_core.model.text import Language
from tests.model_server import calls
from tests.repositories import repository
from tests.runs import answer, blueprint, brief, folder, output, scripted, statuses, step
from tests.stops import check_every_stop


@pytest.fixture
def run(squad):
    async def start(goal, **options):
        squad.add_built_in_team(Language.EN)
        return await squad.wait(await squad.start(goal, backend="stub", **options))

    return start


def instructions(result, name):
    return (folder(result, name) / "AGENTS.md").read_text()


@pytest.mark.parametrize("options", [{"entry": "direct"}, {"topology": "loop"}, {"topology": "group_chat"}])
async def test_the_planner_who_only_scopes_never_gets_the_work(run, options):
    done = await run("Plan a two-day offsite", **options)
    assert done.status == "completed"
    assert "planner" not in {each.role for each in done.steps}


async def test_the_last_reviewer_sees_the_evidence_and_alone_is_told_that_its_text_is_sent_on(run):
    done = await run("Write a notice of the price rise", topology="sequential")
    assert "Output of step work" in brief(done, "review")
    assert [each for each in statuses(done) if "sent on as it is" in brief(done, each)] == ["review"]
    assert "in the form that it asks for" in instructions(done, "write")


async def test_parallel_parts_are_joined_into_one_result(run):
    done = await run("Compare three databases", topology="parallel")
    assert [(each.id, each.role) for each in done.steps] == [
        ("part-1", "researcher"),
        ("part-2", "reviewer"),
        ("join", "writer"),
    ]
    assert all(f"Output of step part-{n}" in brief(done, "join") for n in (1, 2))
    assert "## Part 1" not in output(done)


async def test_a_router_is_told_to_route_and_its_review_gives_findings(squad, run):
    squad.add_role({"key": "router", "backend": "scripted", "replies": [{"output": "review"}]})
    assert "your verdict and your findings" in brief(
        await run("Check this slogan", topology="router"), "review"
    )
    squad.roles.remove("router")
    done = await run("看看这句宣传语", topology="router")
    assert "not translated" in brief(done, "route") and "Write in Chinese" not in brief(done, "route")
    told = instructions(done, "route")
    assert told.startswith("# 分派员") and "scope" not in told


async def test_a_loop_drafts_before_it_checks(run):
    told = brief(await run("Write 60 words", topology="loop"), "refine")
    assert "write a first draft, and leave the field unset" in told


async def test_a_judge_is_told_the_drafts_length_and_that_a_pass_is_final(squad, run):
    squad.add_role(scripted("writer", "# We are sorry", "我们 深表歉意"))
    squad.add_role(scripted("reviewer", '{"score": 0.1}', '{"score": 1}'))
    told = brief(await run("Apologise", topology="evaluator_optimizer", max_rounds=1), "evaluate")
    assert "3 words, 11 characters" in told and "passes at 0.8, and is then delivered unchanged" in told
    told = brief(await run("Apologise", topology="evaluator_optimizer"), "evaluate")
    assert "length\n\n6 characters" in told


@pytest.mark.parametrize(
    ("topology", "roles"),
    [("evaluator_optimizer", "engineer reviewer"), ("task_board", "engineer reviewer writer")],
)
async def test_in_a_project_the_engineer_does_the_work(squad, run, tmp_path, topology, roles):
    squad.add_built_in_team(Language.EN, project=True)
    done = await run("Fix the bug", topology=topology, project=repository(tmp_path / "p", {"a.py": ""}))
    assert [each.role for each in done.steps] == roles.split()


async def test_a_long_runs_steps_know_their_time_and_the_last_names_no_path(run):
    done = await run("Digest the tickets", topology="long_running", deadline_s=3600)
    assert re.search(r"run stops: (5\d|60)\. Other steps that must end by then: 2", brief(done, "work"))
    assert "never by a path" in brief(done, "review")
    assert "run stops" not in brief(await run("Digest the tickets", topology="long_running"), "work")


async def test_the_last_owner_finishes_the_work_and_may_translate_it(run):
    done = await run("写一份通知，再译成英文", topology="handoff")
    assert "写明还有什么要做" in brief(done, "leg-1")
    assert all(
        each in brief(done, "leg-2") for each in ("不要带交接说明", "another language stays in that one")
    )


async def test_a_boards_cards_lead_to_a_plan_with_dates_that_meets_its_risks(run):
    done = await run("Plan the office move", topology="task_board")
    assert [each.role for each in done.steps] == ["researcher", "reviewer", "writer"]
    assert "work out a solution" in brief(done, "research")
    assert all(each in brief(done, "write") for each in ("change the result to meet it", "propose it"))


@pytest.mark.parametrize(("mails_back", "last"), [(False, "result"), (True, "mail-2")])
async def test_the_owner_has_the_last_word_after_mail_and_still_has_its_draft(
    data, model, tmp_path, mails_back, last
):
    def reply(request):
        if "### Reviewer" in request.text:
            back = calls(("send_mail", {"to": "writer", "text": "Done"}))
            return back if mails_back and not request.results else "The price is right."
        if "The price is right." in request.text:
            return "The final letter."
        return "A draft." if request.results else calls(("send_mail", {"to": "reviewer", "text": "Check it"}))

    model(reply)
    async with Squad(data) as squad:
        squad.add_built_in_team(Language.EN)
        done = await squad.wait(await squad.start("Answer the buyer", topology="mailbox"))
        assert (list(statuses(done)), output(done)) == (["open", "mail-1", last], "The final letter.")
        assert "Output of step open (writer)\n\nA draft." in brief(done, last)
        assert ["sent on as it is" in brief(done, each) for each in statuses(done)] == [True, False, True]
        await check_every_stop(squad, done, tmp_path)


@pytest.mark.parametrize("topology", ["leader", "review", "evaluator_optimizer"])
async def test_the_stubs_placeholders_are_in_the_runs_language(squad, run, topology):
    done = await run("看看这份方案", topology=topology)
    if topology == "review":
        done = await answer(squad, done, choice="approve")
    journal = repr(squad.history(done.id).records)
    assert re.search("占位(总结|问题|评分)", journal) and "A placeholder" not in journal


def test_a_leaders_close_reads_as_an_ending_in_chinese():
    line = LedgerEntry(turn=3, kind=LedgerKind.CLOSE, text="Done", step="lead-3").line
    assert (line, line.said_in("zh")) == ("Turn 3, close (lead-3): Done", "第 3 轮，结束（lead-3）：Done")


async def test_a_leaders_members_write_for_a_reader_outside_the_run(run):
    assert "never by a path" in brief(await run("Find out why sales fell", topology="leader"), "task-1")


async def test_a_leader_has_a_leaders_instructions(run):
    told = instructions(await run("Find out why sales fell", topology="leader"), "lead-1")
    assert told.startswith("# Leader") and "You answer for the result" in told and "scope" not in told


async def test_with_no_role_the_gate_offers_the_built_in_team_with_an_engineer_for_a_project(squad, tmp_path):
    project = repository(tmp_path / "project", {"a.py": "x = 1\n"})
    waiting = await squad.wait(await squad.start("Fix the bug", backend="stub", project=project))
    (gate,) = waiting.pending
    assert "built-in team" in gate.question and "role add" not in gate.question
    assert "Engineer" in [role.name for role in gate.context.minimal]
    done = await answer(squad, waiting, choice="minimal")
    assert [each.role for each in done.steps] == ["planner", "engineer", "writer", "reviewer"]
    elsewhere = await squad.wait(await squad.start("Fix my essay", backend="stub", topology="group_chat"))
    assert "engineer" not in {each.role for each in elsewhere.steps}


async def test_an_engineer_that_is_derived_for_a_project_is_not_told_to_cite(run, tmp_path):
    waiting = await run("Fix the bug", project=repository(tmp_path / "project", {"a.py": "x = 1\n"}))
    (engineer,) = waiting.pending[0].context.derived
    assert engineer.instructions.startswith("Read the code") and "materials" not in engineer.instructions


async def test_a_role_that_asks_for_permission_goes_by_its_name(squad):
    role = {
        "key": "ops",
        "name": "On call",
        "backend": "command",
        "command": ["true"],
        "bash_permission": "ask",
    }
    (gate,) = (
        await squad.wait(await squad.start("Go", blueprint=blueprint([step("a", "ops")], role)))
    ).pending
    assert gate.terms().question.startswith("On call wants") and gate.question.startswith("On call wants")
    assert gate.context.role == "ops"
