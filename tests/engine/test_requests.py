"""What a step can ask for while it is suspended, or while it keeps running."""

import pytest

from squad_core import Squad
from squad_core.model.errors import Forbidden, InvalidInput, Refused
from squad_core.model.outcomes import CommandRequest, QuestionRequest, StepsRequest, Suspended
from tests.gate_runs import reach
from tests.runs import answer, attempts, blueprint, brief, output, run, scripted, start, statuses, step, until

ONE = blueprint([step("s", "agent")])
COMMAND = CommandRequest(about="command", command="ls", folder=".", role="agent", sandboxed=False)


def suspends(squad, request):
    async def agent(assignment):
        return (
            f"{assignment.reply.summary} {assignment.output_of('extra')}".strip()
            if assignment.reply
            else Suspended(request=request)
        )

    squad.add_role({"key": "agent"}, agent)


def asks_live(squad):
    async def agent(assignment):
        return (await assignment.ask(COMMAND)).choice + (await assignment.ask(COMMAND)).choice

    squad.add_role({"key": "agent"}, agent)


def question(**fields):
    return QuestionRequest(**{"about": "question", "kind": "clarification", "question": "Which?", **fields})


async def test_a_choice_is_picked_in_any_case_and_never_by_text(squad):
    suspends(squad, question(options=("Red", "蓝")))
    waiting = await run(squad, ONE)
    with pytest.raises(InvalidInput, match="Red, 蓝, abort"):
        await squad.respond(waiting.id, answer="Red")
    fork = await squad.wait(await squad.fork(waiting.id))
    assert output(await answer(squad, waiting, choice="red")) == "Red"
    assert output(await answer(squad, fork, choice="蓝")) == "蓝"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"default": "x"}, "'x'"),
        ({"options": ("a",), "default": "a"}, "a"),
        ({"kind": "gap"}, "skip"),
        ({}, None),
        ({"kind": "confirmation", "default": "approve"}, None),
    ],
)
async def test_unattended_a_question_gets_its_default_or_fails_the_run(squad, fields, expected):
    suspends(squad, question(**fields))
    result = await run(squad, ONE, hitl_mode="auto")
    assert (output(result) if result.status == "completed" else None) == expected


async def test_a_question_with_its_own_deadline_expires(squad):
    suspends(squad, question(expires=1))
    run_id = await start(squad, ONE)
    await until(lambda: squad.summary(run_id).status == "failed")
    assert "Nobody answered" in squad.inspect(run_id).reason


async def test_a_step_goes_on_after_the_steps_that_it_added(squad):
    added = [
        step("extra", "new", needs=[]),
        step("last", "new", needs=["extra"], task_parts=["Use ", {"output_of": "extra"}]),
    ]
    suspends(squad, StepsRequest(about="steps", steps=added, roles=[scripted("new")]))
    done = await run(squad, ONE)
    assert (output(done), attempts(done)) == ("added by new", {"s": 1, "extra": 1, "last": 1})
    assert "Use by new" in brief(done, "last")


async def test_steps_that_could_not_run_are_refused_to_the_step_that_asked(squad):
    suspends(squad, StepsRequest(about="steps", steps=[step("extra", "agent", needs=["s"])]))
    assert "cycle" in output(await run(squad, ONE))


async def test_a_live_question_is_answered_while_its_step_runs(squad):
    asks_live(squad)
    run_id = await start(squad, ONE)
    for gate, choice in ("g1", "reject"), ("g2", "once"):
        await until(lambda: squad.inspect(run_id).pending)
        assert statuses(squad.inspect(run_id)) == {"s": "running"}
        await squad.respond(run_id, gate, choice=choice)
    assert output(await squad.wait(run_id)) == "rejectonce"


async def test_a_live_question_closes_with_its_process(data):
    async with Squad(data) as first:
        asks_live(first)
        run_id = await start(first, ONE)
        await until(lambda: first.inspect(run_id).pending)
    async with Squad(data) as second:
        assert second.inspect(run_id).pending == ()
        with pytest.raises(Refused, match="undecided"):
            await second.respond(run_id, "g1", choice="once")


async def test_an_agent_can_neither_register_nor_loosen_anything(squad):
    waiting, agent = await reach(squad, "gap"), squad.as_agent()
    for deed in (
        lambda: agent.add_role({"key": "x"}),
        lambda: agent.add_blueprint(ONE),
        lambda: agent.save_setting(("hitl_mode",), "auto"),
        lambda: agent.remove(waiting.id),
    ):
        with pytest.raises(Forbidden):
            deed()
    for command in (
        agent.start("Go", hitl_mode="auto"),
        agent.start("Go", materials=["/etc"]),
        agent.resume(waiting.id),
        agent.fork(waiting.id),
    ):
        with pytest.raises(Forbidden):
            await command
    assert squad.run_ids() == [waiting.id]
    assert squad.actor == "human"
