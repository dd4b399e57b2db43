import json

import pytest

from squad_core import Squad
from squad_core.model.errors import Forbidden, InvalidInput, NoModel
from squad_core.model.gates import Actor
from tests.runs import Clock, answer, attempts, blueprint, brief, run, statuses, step, view

STEPS = [step("find", "Analyst", needs=[]), step("write", "editor", needs=["find"])]
NEW_ROLE = {"key": "editor", "base_role": "analyst", "description": "Edits."}
PLAN = json.dumps(
    {"new_roles": [NEW_ROLE], "steps": STEPS, "checks": [{"contains": "stub"}], "risks": ["Thin data"]}
)
RISKY = json.dumps({"steps": [step("drop", "analyst", high_risk=True)]})


@pytest.fixture
async def planned(data, model):
    """Starts a run whose planner gives these replies."""
    opened = []

    async def start(*replies, **options):
        server = model(replies)
        opened.append(squad := Squad(data, clock=options.pop("clock", Clock())))
        squad.add_role({"key": "analyst", "backend": "stub", "description": "Reads numbers."})
        return squad, server, await squad.wait(await squad.start("Study prices", planner="llm", **options))

    yield start
    for squad in opened:
        await squad.close()


async def test_a_models_plan_is_reviewed_once_and_then_runs(planned):
    squad, server, waiting = await planned(PLAN)
    (gate,) = waiting.pending
    assert (gate.kind, gate.context.risks, gate.context.derived[0].key) == (
        "spec_review",
        ("Thin data",),
        "editor",
    )
    assert "analyst: Reads numbers." in server.requests[0].text
    with pytest.raises(Forbidden):
        await squad.respond(waiting.id, choice="confirm", actor=Actor.AGENT)
    done = await answer(squad, waiting, choice="confirm")
    assert (done.status, list(statuses(done)), done.usage.input_tokens) == (
        "completed",
        ["find", "write"],
        10,
    )
    events = {event.type: event.data async for event in squad.events(done.id)}
    assert list(events["spec_review_request"]) == ["spec_id", "goal", "steps"]
    assert events["spec_review_reply"]["decision"] == "confirm"


async def test_a_rejections_answer_guides_the_next_plan(planned):
    squad, server, waiting = await planned(PLAN, RISKY)
    again = await answer(squad, waiting, choice="reject", answer="One step is enough")
    told = server.requests[1].text
    assert "One step is enough" in told
    for part in '"needs": ["find"]', '"description": "Edits."', '"contains": "stub"', STEPS[0]["task"]:
        assert part in told, "The whole plan goes back."
    assert (await answer(squad, again, choice="confirm")).status == "completed"


async def test_an_edit_is_validated_and_a_bad_one_leaves_the_gate_open(planned):
    squad, _, waiting = await planned(PLAN)
    for edit, cause in ("approve", "JSON"), (json.dumps([step("a", "ghost")]), "ghost"), ("[]", "no steps"):
        with pytest.raises(InvalidInput, match=cause):
            await squad.respond(waiting.id, choice="edit", answer=edit)
    done = await answer(squad, waiting, choice="edit", answer=json.dumps({"steps": [step("only", "editor")]}))
    assert statuses(done) == {"only": "completed"}


@pytest.mark.parametrize(
    ("reply", "options", "outcome"),
    [
        (PLAN, {"hitl_mode": "auto"}, "completed"),
        (RISKY, {"hitl_mode": "auto"}, "failed"),
        (RISKY, {"spec_review": "never"}, "confirmation"),
        (PLAN, {"hitl_mode": "disabled"}, "failed"),
    ],
)
async def test_without_a_review_a_risky_plan_still_meets_confirmation(planned, reply, options, outcome):
    _, _, result = await planned(reply, **options)
    assert (result.pending[0].kind if result.pending else result.status) == outcome


async def test_a_plan_review_never_expires(planned):
    squad, _, waiting = await planned(PLAN, gate_timeout_s=1, clock=(clock := Clock()))
    clock.now += 100
    assert (await answer(squad, waiting, choice="confirm")).status == "completed"


async def test_a_vague_goal_gives_a_question(planned):
    squad, server, waiting = await planned('{"question": "Which market?"}', PLAN)
    assert (waiting.pending[0].kind, waiting.pending[0].question) == ("clarification", "Which market?")
    await answer(squad, waiting, answer="Europe")
    assert "Which market?\nEurope" in server.requests[1].text


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("Sure!", "JSON"),
        (json.dumps({"steps": [step("a", "ghost")]}), "ghost"),
        (json.dumps({"steps": [step("a", "analyst", needs=["a"])]}), "cycle"),
    ],
)
async def test_a_reply_that_does_not_validate_is_retried_once_with_the_error(planned, bad, cause):
    _, server, waiting = await planned(bad, PLAN)
    assert (waiting.status, cause in server.requests[1].messages[-1]["content"]) == ("waiting", True)
    _, _, failed = await planned(bad, bad)
    assert (failed.status, failed.steps, cause in failed.reason) == ("failed", (), True)


async def test_the_model_planner_needs_a_model_unless_there_is_nothing_to_plan(squad):
    with pytest.raises(NoModel):
        await squad.start("Go", planner="llm")
    assert (await run(squad, blueprint([step("a")]), planner="llm")).status == "completed"


async def test_a_blueprints_plan_is_reviewed_when_asked_and_keeps_its_steps_after_a_rejection(squad):
    waiting = await run(squad, blueprint([step("a")]), spec_review="always")
    done = await answer(
        squad, await answer(squad, waiting, choice="reject", answer="Be brief"), choice="confirm"
    )
    assert "Be brief" in brief(done, "a")


@pytest.mark.parametrize(
    ("goal", "entry", "steps"),
    [
        ("Compare our rivals", "direct", 1),
        ("What is a lease?", "auto", 1),
        ("把这句话翻译成英文：你好", "auto", 1),
        ("What is a lease?", "squad", 4),
        ("Compare our rivals", "auto", 4),
        ("调研 X 并产出报告", "auto", 4),
    ],
)
async def test_triage_sends_only_simple_goals_direct(squad, goal, entry, steps):
    squad.add_role({"key": "someone", "backend": "stub"})
    done = await squad.wait(await squad.start(goal, entry=entry, hitl_mode="auto"))
    assert (done.status, len(done.steps)) == ("completed", steps)
    assert len(view(done, "manifest.json")["quality"]["checks"]) == (steps > 1)


async def test_a_direct_run_skips_a_blueprints_steps_and_checks_and_refuses_the_operators(squad):
    done = await run(squad, blueprint([step("a"), step("b")], checks=[{"contains": "never"}]), entry="direct")
    assert (done.status, attempts(done)) == ("completed", {"do": 1})
    with pytest.raises(InvalidInput, match="not checked"):
        await squad.start("Go", entry="direct", checks=[{"contains": "x"}])
