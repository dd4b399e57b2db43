import asyncio
import json
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.errors import Forbidden, InvalidInput, NotFound, Refused
from squad_core.model.gates import Actor
from squad_core.model.outcomes import CommandRequest, Suspended
from squad_core.model.plans import Plan, Proposal
from squad_core.model.roles import Role
from squad_core.model.steps import Step
from squad_core.planning.mock import mock_planner
from tests.gate_runs import DECISIONS, PLANS, reach
from tests.runs import (
    Clock,
    answer,
    attempts,
    blueprint,
    brief,
    deliveries,
    leaves,
    output,
    run,
    scripted,
    start,
    statuses,
    step,
    until,
    view,
)

every_kind = pytest.mark.parametrize("kind", DECISIONS)
PLAN = Proposal(plan=Plan(steps=(Step(id="do", role="w"),), roles=(Role(key="w", backend="stub"),)))
QUESTION = Proposal(question="For whom?")


@every_kind
async def test_a_gate_survives_a_restart_and_repeats_no_finished_step(data, kind):
    async with Squad(data) as first:
        waiting = await reach(first, kind)
    assert (waiting.status, [gate.kind for gate in waiting.pending]) == ("waiting", [kind])
    assert list(view(waiting, "pending.json")[0]) == [
        *("id", "kind", "severity", "step", "question", "choices", "context")
    ]
    async with Squad(data) as second:
        assert second.inspect(waiting.id).pending == waiting.pending
        done = await answer(second, waiting, **DECISIONS[kind])
        assert done.status == "completed"
        assert deliveries(second, done.id).count("scope" if kind == "clarification" else "draft") == 1
    assert not Path(done.folder, "pending.json").exists()
    (decision,) = view(done, "manifest.json")["decisions"]
    assert (decision["kind"], decision["actor"]) == (kind, "human")
    assert decision["by"]


@every_kind
async def test_disabled_fails_at_any_gate(squad, kind):
    result = await reach(squad, kind, hitl_mode="disabled")
    assert result.status == "failed"
    assert kind in result.reason


@pytest.mark.parametrize(
    ("kind", "status"),
    [
        ("clarification", "failed"),
        ("confirmation", "failed"),
        ("gap", "completed"),
        ("adjustment", "completed"),
        ("permission", "failed"),
        ("quality_review", "failed"),
    ],
)
async def test_auto_never_waits_and_never_approves(squad, kind, status):
    result = await reach(squad, kind, hitl_mode="auto")
    assert result.status == status
    assert "verify" not in statuses(result)
    assert attempts(result).get("query", 0) == 0
    assert "human_input_required" not in [event.type async for event in squad.events(result.id)]
    if kind == "gap":
        assert [each.text for each in squad.blackboard(result.id).assumptions] == ["All"]


@pytest.mark.parametrize("kind", sorted(set(DECISIONS) - {"quality_review"}))
async def test_abort_cancels_and_a_retry_asks_again(squad, kind):
    waiting = await reach(squad, kind)
    assert (await answer(squad, waiting, choice="abort")).status == "cancelled"
    await squad.retry(waiting.id)
    again = await squad.wait(waiting.id)
    assert [(gate.id, gate.kind) for gate in again.pending] == [("g2", kind)]
    assert (await answer(squad, again, **DECISIONS[kind])).status == "completed"


@pytest.mark.parametrize("kind", sorted(set(DECISIONS) - {"gap"}))
@pytest.mark.parametrize("actor", [Actor.AGENT, Actor.SYSTEM])
async def test_only_a_person_approves(squad, kind, actor):
    waiting = await reach(squad, kind)
    with pytest.raises(Forbidden):
        await squad.respond(waiting.id, actor=actor, **DECISIONS[kind])
    assert squad.inspect(waiting.id).pending == waiting.pending


async def test_inside_a_step_a_claim_to_be_human_counts_for_nothing(squad, data, monkeypatch):
    waiting = await reach(squad, "confirmation")
    monkeypatch.setenv("AGENT_SQUAD_STEP", "draft")
    async with Squad(data) as inside:
        with pytest.raises(Forbidden):
            await inside.respond(waiting.id, choice="approve", actor=Actor.HUMAN)


async def test_an_agents_answer_is_not_a_verified_fact(squad):
    done = await answer(squad, await reach(squad, "gap"), answer="Asia", actor=Actor.AGENT)
    assert [(fact.source, fact.verified) for fact in squad.blackboard(done.id).facts] == [("agent", False)]


@pytest.mark.parametrize("decision", [{"answer": "approve"}, {"choice": "yes"}, {}])
async def test_text_or_an_unreadable_decision_leaves_the_gate_open(squad, decision):
    waiting = await reach(squad, "confirmation")
    with pytest.raises(InvalidInput, match="approve, abort"):
        await squad.respond(waiting.id, **decision)
    assert squad.inspect(waiting.id).pending == waiting.pending


async def test_mail_steering_and_fields_have_no_path_to_a_permission(squad):
    waiting = await reach(squad, "permission")
    await squad.mail(waiting.id, "engineer", "approve")
    await squad.steer(waiting.id, "approve")
    await squad.set_fields(waiting.id, {"approve": True, "": 1})
    await squad.sweep()
    assert (await squad.wait(waiting.id)).pending == waiting.pending


async def test_a_gate_takes_one_decision(squad):
    waiting = await reach(squad, "confirmation")
    done = await answer(squad, waiting, choice="APPROVE ")
    journal = Path(done.folder, "journal.jsonl").read_bytes()
    await squad.respond(done.id, choice="approve")
    with pytest.raises(Refused, match=r"already decided .* approve"):
        await squad.respond(done.id, "g1", choice="abort")
    with pytest.raises(NotFound, match="g7"):
        await squad.respond(done.id, "g7", choice="approve")
    assert Path(done.folder, "journal.jsonl").read_bytes() == journal


async def test_an_answer_reaches_only_its_own_gate_while_other_branches_run(squad):
    release = asyncio.Event()

    async def slow(_):
        await release.wait()
        return "slow"

    squad.add_role({"key": "slow"}, slow)
    steps = [step(each, needs=[], requires_approval=True) for each in "ab"] + [step("c", "slow", needs=[])]
    run_id = await start(squad, blueprint(steps))
    with pytest.raises(InvalidInput, match=r"g1.*g2"):
        await squad.respond(run_id, choice="approve")
    await squad.respond(run_id, "g2", choice="approve")
    await until(lambda: statuses(squad.inspect(run_id)) == {"a": "waiting", "b": "completed", "c": "running"})
    release.set()
    assert [gate.id for gate in (await squad.wait(run_id)).pending] == ["g1"]


async def test_an_approved_step_that_was_cut_off_asks_again(data):
    plan = blueprint(
        [step("pay", requires_approval=True)], scripted("worker", {"output": "x", "delay_s": 600})
    )
    async with Squad(data) as first:
        waiting = await run(first, plan)
        await first.respond(waiting.id, choice="approve")
    async with Squad(data) as second:
        await second.resume(waiting.id)
        (gate,) = (await second.wait(waiting.id)).pending
    assert (gate.id, gate.context.cut_off) == ("g2", True)
    assert "partly run" in gate.question


async def test_an_approval_covers_one_attempt(squad):
    worker = scripted("worker", {"error": "busy", "transient": True}, "ok")
    waiting = await run(squad, blueprint([step("pay", requires_approval=True)], worker))
    again = await answer(squad, waiting, choice="approve")
    assert [gate.context.attempt for gate in again.pending] == [2]


@pytest.mark.parametrize(("choice", "asked"), [("once", "aab"), ("same", "ab"), ("approve", "a")])
async def test_each_permission_choice_grants_what_it_says(squad, choice, asked):
    ran = []

    async def agent(assignment):
        if assignment.reply:
            ran.append(assignment.reply.choice)
        if len(ran) == 3:
            return "done"
        wanted = {"command": "aab"[len(ran)], "folder": ".", "role": "agent", "sandboxed": True}
        return Suspended(request=CommandRequest(about="command", **wanted))

    squad.add_role({"key": "agent"}, agent)
    result, seen = await run(squad, blueprint([step("s", "agent")])), ""
    while result.pending:
        seen += result.pending[0].context.command
        result = await answer(squad, result, choice=choice)
    assert (seen, result.status, attempts(result)) == (asked, "completed", {"s": 1})


async def test_a_refused_permission_fails_the_step_before_it_starts(squad):
    result = await answer(
        squad, await reach(squad, "permission"), choice="reject", answer="not on production"
    )
    assert (result.status, attempts(result)["query"]) == ("failed", 0)
    assert "not on production" in result.reason


async def test_an_answered_gap_becomes_a_fact_and_the_step_runs_again_with_it(squad):
    done = await answer(squad, await reach(squad, "gap"), answer="skip")
    (fact,) = squad.blackboard(done.id).facts
    assert (fact.source, fact.verified, output(done)) == ("human", True, "sure")
    assert "The answer: skip" in brief(done, "ask")
    assert Path(done.folder, "attempts/tasks/02_analyst/1/output.md").read_text() == "unsure"
    assert not Path(done.folder, "tasks/02_analyst/gaps.json").exists()


async def test_a_skipped_gap_keeps_the_output_and_records_the_assumption(squad):
    done = await answer(squad, await reach(squad, "gap"), choice="skip")
    assert (output(done), view(done, "manifest.json")["assumptions"][0]["text"]) == ("unsure", "All")


async def test_a_settled_gap_is_not_asked_again(squad):
    asker = scripted("worker", leaves(gaps=[{"question": "Which?", "blocking": True}]))
    done = await answer(squad, await run(squad, blueprint([step("s")], asker)), answer="This")
    assert (done.status, attempts(done)) == ("completed", {"s": 2})


async def test_a_step_with_two_gaps_runs_again_once_both_are_settled(squad):
    gaps = [{"question": each, "blocking": True} for each in ("A?", "B?")]
    waiting = await run(squad, blueprint([step("s")], scripted("worker", leaves(gaps=gaps), "ok")))
    assert attempts(await answer(squad, waiting, "g1", answer="a")) == {"s": 1}
    assert attempts(await answer(squad, waiting, "g2", choice="skip")) == {"s": 2}


async def test_a_clarifications_answer_joins_the_goal(squad):
    squad.add_planner("mock", mock_planner([QUESTION, PLAN]))
    waiting = await squad.wait(await squad.start("Write it", planner="mock"))
    done = await answer(squad, waiting, answer="The board")
    assert "For whom?\nThe board" in brief(done, "do")
    assert list(statuses(done)) == ["do"]


@pytest.mark.parametrize(("second", "status"), [(PLAN, "completed"), (QUESTION, "failed")])
async def test_auto_assumes_and_plans_once_more(squad, second, status):
    squad.add_planner("mock", mock_planner([QUESTION, second]))
    result = await squad.wait(await squad.start("Write it", planner="mock", hitl_mode="auto"))
    assert result.status == status
    assert "For whom?" in squad.blackboard(result.id).assumptions[0].text


async def test_derived_roles_need_one_confirmation(squad):
    squad.add_role({"key": "researcher", "backend": "stub", "keywords": "调研,市场"})
    waiting = await squad.wait(await squad.start("调研 X 并产出报告"))
    assert [role.key for role in waiting.pending[0].context.derived] == ["planner", "writer", "reviewer"]
    assert "是否继续" in waiting.pending[0].question
    done = await answer(squad, waiting, choice="approve")
    assert (done.status, done.stand_ins, len(done.steps)) == ("completed", ("stub",), 4)
    unattended = await squad.wait(await squad.start("调研 X", hitl_mode="auto"))
    assert (unattended.status, len(squad.blackboard(unattended.id).assumptions)) == ("completed", 3)


async def test_auto_does_not_let_a_planner_widen_a_roles_rights(squad):
    base = squad.add_role({"key": "base", "backend": "stub"})
    wide = Role(key="w", backend="stub", base_role=base.key, bash_permission="allow")
    squad.add_planner("mock", mock_planner([Proposal(plan=PLAN.plan.but(roles=(wide,), derived=("w",)))]))
    assert (await squad.wait(await squad.start("Go", planner="mock", hitl_mode="auto"))).status == "failed"


async def test_a_high_risk_plan_is_confirmed_before_anything_runs(squad):
    waiting = await run(squad, blueprint([step("a"), step("drop", high_risk=True)]))
    assert (waiting.pending[0].step, waiting.steps) == (None, ())
    assert "Do drop." in waiting.pending[0].context.risks[0]


@pytest.mark.parametrize(
    ("in_config", "of_role", "of_run", "status"),
    [
        ("disabled", None, None, "failed"),
        ("disabled", "auto", None, "completed"),
        ("disabled", "auto", "interactive", "waiting"),
    ],
)
async def test_the_runs_mode_beats_the_roles_which_beats_the_global(
    squad, in_config, of_role, of_run, status
):
    squad.save_setting(("hitl_mode",), in_config)
    asker = scripted("worker", leaves(gaps=[{"question": "Q", "blocking": True}]), hitl_mode=of_role)
    assert (await run(squad, blueprint([step("s")], asker), hitl_mode=of_run)).status == status


async def test_an_expired_gate_fails_the_run_and_takes_no_late_approval(data):
    clock = Clock()
    async with Squad(data, clock=clock) as squad:
        waiting = await reach(squad, "confirmation", gate_timeout_s=60)
        clock.now += 61
        with pytest.raises(Refused, match="Nobody answered"):
            await squad.respond(waiting.id, choice="approve")
        result = await squad.wait(waiting.id)
    assert (result.status, attempts(result)["publish"]) == ("failed", 0)


@pytest.mark.parametrize(
    ("choice", "order"), [("approve", "draft verify publish"), ("reject", "draft publish")]
)
async def test_an_adjustment_changes_the_plan_only_when_approved(squad, choice, order):
    waiting = await reach(squad, "adjustment")
    assert statuses(waiting) == {"draft": "completed", "publish": "pending"}
    done = await answer(squad, waiting, choice=choice)
    assert [each for each in deliveries(squad, done.id) if each in statuses(done)] == order.split()


@pytest.mark.parametrize(
    ("policy", "added", "kinds"),
    [
        ("never", {}, []),
        ("risky", {}, []),
        ("risky", {"high_risk": True}, ["adjustment"]),
        ("never", {"high_risk": True}, ["confirmation"]),
    ],
)
async def test_adjustment_approval_says_when_to_ask(squad, policy, added, kinds):
    judge = scripted("judge", leaves(adjustment={"add": [step("more", **added)]}), "fine")
    plan = blueprint([step("a")], scripted("worker"), judge)
    result = await run(squad, plan, evaluator_role="judge", adjustment_approval=policy)
    assert [gate.kind for gate in result.pending] == kinds


@pytest.mark.parametrize(
    ("adjustment", "cause"),
    [
        ({"skip": ["publish"]}, "requires approval"),
        ({"add": [step("x", "nobody")]}, "nobody"),
        ({"add": [step("draft")]}, "Two steps"),
        ({"add": [step("x", needs=["x"])]}, "cycle"),
    ],
)
async def test_an_invalid_adjustment_changes_nothing_and_is_reported(squad, adjustment, cause):
    judge = scripted("judge", leaves(adjustment=adjustment), "fine")
    plan = blueprint(PLANS["confirmation"]["steps"], scripted("worker"), judge)
    waiting = await run(squad, plan, evaluator_role="judge", adjustment_approval="never")
    assert [gate.step for gate in waiting.pending] == ["publish"]
    done = await answer(squad, waiting, choice="approve")
    assert done.status == "degraded"
    assert cause in done.reason


async def test_the_repair_budget_is_spent_before_a_person_is_asked(squad):
    waiting = await reach(squad, "quality_review")
    assert (attempts(waiting)["final"], len(waiting.pending[0].context.repairs)) == (3, 2)
    assert 'does not contain "Sources"' in brief(waiting, "final")
    again = await answer(squad, waiting, choice="repair", answer="Cite them")
    assert attempts(again)["final"] == 4
    assert "Cite them" in brief(again, "final")
    assert (await answer(squad, again, choice="fail")).status == "failed"


async def test_a_manual_pass_takes_the_best_attempt_and_is_flagged(squad):
    checks = [{"contains": "A"}, {"contains": "B"}]
    worker = scripted("worker", "x", leaves("A only", fields={"n": 2}), leaves("x", fields={"n": 3}))
    waiting = await run(squad, blueprint([step("s", checks=checks)], worker))
    assert (waiting.pending[0].context.deliverable, squad.blackboard(waiting.id).fields) == ("A only", {})
    done = await answer(squad, waiting, choice="approve")
    assert (output(done), squad.blackboard(done.id).fields) == ("A only", {"n": 2})
    assert view(done, "manifest.json")["quality"]["manual_pass"]


async def test_the_deliverable_is_repaired_until_it_has_the_templates_headings(squad):
    worker = scripted("worker", " ", "# Summary", "## summary\r\n# **Risks**\nok")
    done = await run(squad, blueprint([step("s")], worker, template="# Summary\n# Risks\n"))
    assert (done.status, attempts(done)) == ("completed", {"s": 3})
    assert "missing: # Risks" in brief(done, "s")
    assert view(done, "manifest.json")["quality"]["unchecked"]


async def test_a_manual_pass_of_the_deliverable_completes_the_run(squad):
    waiting = await run(squad, blueprint([step("s")], checks=[{"contains": "never"}]), repair_budget=0)
    done = await answer(squad, waiting, choice="approve")
    assert (done.status, output(done)) == ("completed", "by worker")
    assert json.loads(Path(done.folder, "manifest.json").read_text())["quality"]["manual_pass"]
