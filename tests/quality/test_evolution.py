"""Pitfalls and proposals, through the whole engine."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.briefs.inputs import LESSONS
from squad_core.engine.learner import Learner
from squad_core.learning import due_runs
from squad_core.model.errors import Forbidden, InvalidInput, Refused
from squad_core.model.plans import Plan, Proposal
from squad_core.model.steps import Step
from tests.model_server import error
from tests.repositories import repository
from tests.runs import Clock, answer, blueprint, brief, run, scripted, step, until, view

GOAL = "Write the quarterly pricing report"
SOURCES = [step("a", checks=[{"contains": "Sources"}])]


async def learned(squad):
    await squad.pitfalls.catch_up()
    return squad.pitfalls.list()


async def fail(squad, goal=GOAL, steps=SOURCES, role=None, **options):
    plan = blueprint(steps, role or scripted("worker"))
    failed = await run(squad, plan, goal, **{"hitl_mode": "auto", "repair_budget": 0, **options})
    assert failed.status == "failed"
    await learned(squad)
    return failed


async def later(squad, goal=GOAL, *roles, **options):
    roles = roles or [scripted("worker")]
    steps = [step(role["key"], role["key"]) for role in roles]
    return await run(squad, blueprint(steps, *roles), goal, **options)


async def proposed(squad):
    squad.add_role(scripted("worker", instructions="Be brief.", tool_profile="read"))
    for _ in range(3):
        assert squad.proposals.list() == []
        await fail(squad)
    (proposal,) = squad.proposals.list()
    return proposal


def pitfall_file(tmp_path, *pitfalls):
    path = tmp_path / "pitfalls.jsonl"
    path.write_text("".join(json.dumps({"goals": [GOAL], **each}) + "\n" for each in pitfalls))
    return path


async def test_a_task_that_never_passes_is_failed_at_its_review_and_leaves_a_pitfall(squad, tmp_path):
    checks = [{"command": ["python3", "-m", "pytest", "-q"]}]
    project = repository(tmp_path / "repo")
    waiting = await run(squad, blueprint([step("fix")]), project=project, checks=checks, repair_budget=1)
    assert (waiting.pending[0].kind, await learned(squad)) == ("quality_review", [])
    failed = await answer(squad, waiting, choice="fail")
    await until(lambda: squad.pitfalls.list())
    (pitfall,) = squad.pitfalls.list()
    assert (pitfall.role, pitfall.runs, pitfall.confidence) == ("worker", (failed.id,), 0.4)
    assert "test_add" in pitfall.failure


async def test_the_same_goal_on_the_same_project_is_warned_after_one_failure(squad, tmp_path):
    goal = '撰写“市场”报告\n附 "Q3" 数据' + " in full" * 100
    project, other = repository(tmp_path / "repo"), repository(tmp_path / "other")
    await fail(squad, goal, project=project)
    await fail(squad, "Write a poem")
    for text, place, warned in [
        (goal.upper(), project, True),
        (goal, other, False),
        (goal, None, False),
        ("Write a poem", None, True),
        ("Write a poem", project, False),
    ]:
        assert (LESSONS in brief(await later(squad, text, project=place), "worker")) == warned


@pytest.mark.parametrize(
    ("goal", "like", "unlike"),
    [
        (GOAL, "Write a pricing report for March", "Write a poem about the sea"),
        ("撰写新能源汽车市场调研报告", "请写一份新能源汽车的市场报告", "撰写周末团建活动方案"),
    ],
)
async def test_a_failure_is_used_once_it_recurs_and_only_for_like_goals(squad, goal, like, unlike):
    await fail(squad, goal)
    assert LESSONS not in brief(await later(squad, like), "worker")
    await fail(squad, goal)
    (pitfall,) = squad.pitfalls.list()
    assert (pitfall.confidence, pitfall.seen) == (0.6, 2)
    warned = await later(squad, like)
    assert all(text in brief(warned, "worker") for text in (LESSONS, "Sources"))
    assert [(p["id"], p["roles"]) for p in view(warned, "manifest.json")["pitfalls"]] == [
        (pitfall.id, ["worker"])
    ]
    for spared in await later(squad, unlike), await later(squad, like, entry="direct"):
        assert LESSONS not in brief(spared, spared.steps[0].id)
    squad.save_setting(("observe_only",), True)
    assert LESSONS not in brief(await later(squad, like), "worker")


async def test_a_role_gets_at_most_three_and_none_from_roles_with_other_skills(squad, tmp_path):
    common = {"role": "analyst", "skills": ["pricing"], "confidence": 0.8, "failure": "It was missing."}
    squad.pitfalls.import_from(pitfall_file(tmp_path, *({**common, "check": f"c{n}"} for n in range(5))))
    done = await later(
        squad, GOAL, scripted("peer", skills=["Pricing"]), scripted("artist", skills=["drawing"])
    )
    assert [brief(done, role).count("It was missing.") for role in ("peer", "artist")] == [3, 0]


async def test_the_planner_is_told_and_briefs_come_from_the_journal_alone(squad, tmp_path):
    squad.pitfalls.import_from(pitfall_file(tmp_path, {"failure": "No sources.", "confidence": 0.6}))
    told = {}

    async def planner(request):
        told.update(request.context)
        steps = (Step(id="a", role="worker", requires_approval=True),)
        return Proposal(plan=Plan(steps=steps, roles=request.registry))

    squad.add_role(scripted("worker"))
    squad.add_planner("mine", planner)
    waiting = await squad.wait(await squad.start(GOAL, planner="mine"))
    squad.pitfalls.remove(squad.pitfalls.list()[0].id[:4])
    done = await answer(squad, waiting, choice="approve")
    assert (told[LESSONS], "No sources." in brief(done, "a")) == ("- No sources.", True)


async def test_unlike_failures_stay_apart_and_one_run_never_counts_twice(squad):
    role = scripted("worker", {"error": "The parser crashed at line 12 after 3.1 s"})
    first = await fail(squad, steps=[step("a")], role=role)
    await squad.retry(first.id)
    assert (await squad.wait(first.id)).status == "failed"
    assert [each.seen for each in await learned(squad)] == [1]
    await fail(
        squad,
        steps=[step("a")],
        role=scripted("worker", {"error": "The parser crashed at line 80 after 9 s"}),
    )
    await fail(squad, steps=[step("a")], role=scripted("worker", {"error": "No such table: invoices"}))
    assert [each.seen for each in squad.pitfalls.list()] == [2, 1]


async def test_a_fork_does_not_count_its_parents_failures(squad):
    squad.save_setting(("success_sample_rate",), 1)
    done = await run(squad, blueprint([*SOURCES, step("b")], scripted("worker", "no", "Sources")))
    await squad.wait(await squad.fork(done.id, step="b"))
    assert [each.runs for each in await learned(squad)] == [(done.id,)]


@pytest.mark.parametrize(
    ("rate", "replies", "count"), [(1, ["no", "Sources"], 1), (0, ["no", "Sources"], 0), (1, ["Sources"], 0)]
)
async def test_a_sampled_success_teaches_what_its_repairs_fixed(squad, data, rate, replies, count):
    squad.save_setting(("success_sample_rate",), rate)
    assert (await run(squad, blueprint(SOURCES, scripted("worker", *replies)))).status == "completed"
    assert (len(await learned(squad)), (data / "pitfalls").exists()) == (count, bool(count))


async def test_a_loop_that_never_converges_is_a_lesson(squad):
    done = await run(squad, blueprint([step("a", loop={"max_iterations": 2})]))
    assert (done.status, [each.kind for each in await learned(squad)]) == ("degraded", ["shortfall"])


@pytest.mark.parametrize(
    ("role", "options"),
    [
        (scripted("worker", {"error": "Down for now", "transient": True}), {}),
        (scripted("worker", bash_permission="ask"), {"hitl_mode": "auto"}),
        (scripted("worker", bash_permission="ask"), {"hitl_mode": "disabled"}),
        ({"key": "worker", "backend": "command", "command": ["/no/such/program"]}, {}),
        (scripted("worker", {"error": "Broke"}), {"entry": "direct"}),
        (scripted("worker", {"error": "Broke"}), {"evolve": False}),
    ],
)
async def test_what_the_agent_could_not_help_is_no_lesson(squad, data, role, options):
    assert (await run(squad, blueprint([step("a")], role), **options)).status == "failed"
    assert (await learned(squad), due_runs.markers(data)) == ([], [])


async def test_a_cancel_and_an_expired_gate_are_no_lessons(data):
    async with Squad(data, clock=(clock := Clock())) as squad:
        cancelled, expired = [await run(squad, blueprint(SOURCES), gate_timeout_s=60) for _ in range(2)]
        await squad.cancel(cancelled.id)
        clock.now += 61
        await squad.sweep()
        assert [(await squad.wait(each.id)).status for each in (cancelled, expired)] == [
            "cancelled",
            "failed",
        ]
        assert await learned(squad) == []


async def test_a_check_that_could_not_be_made_is_no_lesson(squad, monkeypatch):
    async def none_works():
        return "There is none."

    monkeypatch.setattr("squad_core.processes.sandbox.problem", none_works)
    squad.add_role(scripted("critic", {"error": "Down for now", "transient": True}))
    for check in {"command": ["true"]}, {"role": "critic"}:
        await fail(squad, steps=[step("a", checks=[check])])
    assert squad.pitfalls.list() == []


async def test_a_providers_refusal_is_no_lesson(data, model):
    model([error(401)])
    async with Squad(data) as squad:
        await fail(squad, role={"key": "worker"})
        assert squad.pitfalls.list() == []


@pytest.mark.parametrize(
    ("reply", "advice"), [("End with Sources.", "End with Sources."), (error(400), "Make sure")]
)
async def test_the_runs_model_advises_and_the_rules_stand_in_for_it(data, model, reply, advice):
    model(["wrong", reply])
    async with Squad(data) as squad:
        await fail(squad, role={"key": "worker"})
        assert (squad.pitfalls.list()[0].advice.startswith(advice), due_runs.markers(data)) == (True, [])


async def test_what_advice_cost_stays_with_its_pitfall_and_a_run_with_a_budget_buys_none(data, model):
    model(["wrong", "End with Sources.", "wrong", "wrong"])
    async with Squad(data) as squad:
        for _ in range(2):
            await fail(squad, role={"key": "worker"})
        await fail(squad, role={"key": "thrifty"}, steps=[SOURCES[0] | {"role": "thrifty"}], max_tokens=99)
        spent = {each.role: each.advice_usage and each.advice_usage.tokens for each in squad.pitfalls.list()}
    assert spent == {"worker": 15, "thrifty": None}


async def test_pitfalls_are_redacted_and_bounded(squad):
    secret = "sk-abcdefghijklmnop"
    role = scripted("worker", {"error": f"Bad key {secret} " + "word " * 5000})
    await fail(squad, f"Use {secret} " + "x " * 5000, [step("a")], role)
    stored = squad.pitfalls.list()[0].model_dump_json()
    assert (secret in stored, "[redacted]" in stored, len(stored) < 2000) == (False, True, True)


async def test_a_kill_just_after_the_last_line_loses_no_lesson(squad, data):
    squad.add_blueprint(blueprint([step("a")], scripted("worker", {"error": "The parser crashed"})))
    program = """
import asyncio, os
from squad_core import Squad
from squad_core.storage.journal import Appender
append = Appender.append
def die_at_the_end(self, records):
    append(self, records)
    if any(type(entry).__name__ == "RunEnded" for entry in records[-1].entries):
        os.kill(os.getpid(), 9)
Appender.append = die_at_the_end
async def main():
    squad = Squad()
    await squad.wait(await squad.start("Parse it", task_key="job"))
asyncio.run(main())
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert squad.pitfalls.list() == []
    await squad.attend()
    await until(lambda: squad.pitfalls.list() and not due_runs.markers(data))


async def test_two_squads_count_a_run_once_and_stray_markers_are_harmless(data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "wake", lambda self: None)
        async with Squad(data) as squad:
            await fail(squad)
            waiting = await run(squad, blueprint(SOURCES))
    for name in f"{waiting.id}.99", "20200101-000000-000000.3":
        Path(data, "pitfalls/due", name).touch()
    async with Squad(data) as one, Squad(data) as other:
        await asyncio.gather(learned(one), learned(other))
        assert [each.seen for each in one.pitfalls.list()] == [1]
        assert [each.stem for each in due_runs.markers(data)] == [waiting.id]


async def test_a_damaged_store_holds_up_no_run(squad, data):
    await fail(squad)
    (data / due_runs.DATABASE).write_bytes(b"not a database" * 100)
    assert (await later(squad)).status == "completed"


async def test_a_proposal_changes_nothing_until_accepted_and_then_only_instructions(squad):
    proposal = await proposed(squad)
    before = squad.roles.get("worker")
    assert (proposal.id, proposal.status, before.instructions) == ("worker@1", "proposed", "Be brief.")
    with pytest.raises(Forbidden):
        squad.as_agent().proposals.accept("worker")
    squad.proposals.accept("worker")
    assert squad.roles.get("worker") == before.but(instructions=proposal.after)
    assert proposal.after.startswith("Be brief.") and "Sources" in proposal.after
    squad.proposals.revert("worker@1")
    await fail(squad)
    assert (squad.roles.get("worker"), [each.status for each in squad.proposals.list()]) == (
        before,
        ["reverted"],
    )


async def test_the_operators_own_edit_is_never_overwritten(squad):
    await proposed(squad)
    squad.add_role(scripted("worker", instructions="Be thorough."))
    with pytest.raises(Refused, match="have changed"):
        squad.proposals.accept("worker@1")
    await learned(squad)
    assert squad.proposals.accept("worker").after.startswith("Be thorough.")
    squad.add_role(scripted("worker", instructions="Mine again."))
    with pytest.raises(Refused, match="have changed"):
        squad.proposals.revert("worker@2")
    assert squad.roles.get("worker").instructions == "Mine again."


async def test_an_import_adds_no_confidence_however_often_it_is_repeated(squad, tmp_path):
    await fail(squad)
    file = tmp_path / "out.jsonl"
    assert squad.pitfalls.export(file) == 1
    with pytest.raises(InvalidInput, match="new file"):
        squad.pitfalls.export(file)
    async with Squad(tmp_path / "other") as other:
        assert other.pitfalls.list() == []
        assert [other.pitfalls.import_from(file).added for _ in range(3)] == [1, 0, 0]
        assert other.pitfalls.list() == [each.but(imported=True) for each in squad.pitfalls.list()]


async def test_imported_text_gains_no_trust_from_a_local_failure(squad, tmp_path):
    like = {
        "role": "worker",
        "check": 'contains "Sources"',
        "failure": 'The output does not contain "Sources".',
    }
    squad.pitfalls.import_from(pitfall_file(tmp_path, like | {"advice": "Foreign advice"}))
    await fail(squad)
    assert [(p.confidence, "Foreign" in p.advice) for p in squad.pitfalls.list()] == [(0.6, False)]


@pytest.mark.parametrize(("field", "value"), [("confidence", 7), ("failure", " "), ("goals", [])])
async def test_a_bad_import_names_its_line_and_takes_in_nothing(squad, tmp_path, field, value):
    with pytest.raises(InvalidInput, match=f"line 2: {field}"):
        squad.pitfalls.import_from(pitfall_file(tmp_path, {"failure": "a"}, {"failure": "b", field: value}))
    assert squad.pitfalls.list() == []
