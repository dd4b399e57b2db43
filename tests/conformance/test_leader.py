"""What a leader delivers, and its turns of several tasks."""

import asyncio

import pytest

from squad_core.model.outcomes import Done, Failed
from squad_core.topologies.leader.ledger import Ledger
from tests.conformance.scripts import decision
from tests.runs import attempts, blueprint, brief, output, run, scripted, step
from tests.stops import check_every_stop

BOOM = {"error": "boom"}
CLOSE = decision("close", summary="Done.")


def give(*tasks):
    """Each task is "role: task"."""
    return decision(
        "delegate", tasks=[dict(zip(("role", "task"), each.split(": "), strict=True)) for each in tasks]
    )


async def lead(squad, turns, *members, steps=(), **options):
    plan = blueprint(list(steps), scripted("boss", *turns), *members)
    return await run(squad, plan, topology="leader", leader_role="boss", **options)


def ledger(squad, done):
    return squad.history(done.id).state.part(Ledger)


async def test_the_tasks_of_a_turn_overlap_and_the_leader_wakes_once_to_all_of_them(squad):
    together = asyncio.Barrier(5)

    async def member(assignment):
        await asyncio.wait_for(together.wait(), 30)
        return f"Result of {assignment.step.task}"

    squad.add_role({"key": "ann"}, member)
    turns = [give(*(f"ann: part {each}" for each in "vwxyz")), decision("close", deliverable="task-1b")]
    done = await lead(squad, turns, steps=[step("s", "ann")], max_leader_turns=2)
    assert (done.status, output(done)) == ("completed", "Result of part w")
    assert list(attempts(done)) == ["lead-1", *(f"task-1{each}" for each in "abcde"), "lead-2"]
    assert all(f"Result of part {each}" in brief(done, "lead-2") for each in "vwxyz")


async def test_a_turn_of_several_tasks_survives_a_stop_after_any_line(squad, tmp_path):
    turns = [give("ann: a", "bo: b", "cy: c"), give("bo: sum up"), decision("close", deliverable="`Task-2`")]
    members = scripted("ann", "one"), scripted("bo", BOOM, "the memo"), scripted("cy", "three")
    done = await lead(squad, turns, *members, max_parallel=1)
    assert (done.status, output(done)) == ("completed", "the memo")
    assert all(text in brief(done, "task-2") for text in ("one", "three", "- b (bo): boom"))
    await check_every_stop(squad, done, tmp_path)


async def test_without_a_deliverable_the_result_is_the_summary_and_the_last_work(squad):
    turns = [give("ann: notes"), give("ann: memo"), give("bo: extra"), CLOSE]
    done = await lead(squad, turns, scripted("ann", "my notes", "the memo"), scripted("bo", BOOM))
    assert (done.status, output(done)) == ("degraded", "Done.\n\nthe memo")
    assert "my notes" in [entry.text for entry in ledger(squad, done).entries]
    done = await lead(
        squad, [give("ann: North", "bo: South"), CLOSE], scripted("ann", "ok"), scripted("bo", "ok")
    )
    assert output(done) == "Done.\n\n## North\n\nok\n\n## South\n\nok"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (decision("close", deliverable="task-1b"), "delivered work: task-1a."),
        (decision("close", deliverable="lead-1"), "delivered work: task-1a."),
        (decision("close"), '"summary"'),
        (give("ann: x", "ghost: y"), "ghost"),
        (give(*["ann: x"] * 13), "at most 12"),
        (decision("delegate", tasks=[]), '"role"'),
        (decision("delegate", tasks=[{"role": "ann"}]), '"task"'),
    ],
)
async def test_a_wrong_decision_goes_back_whole_and_starts_nothing(squad, bad, cause):
    done = await lead(squad, [give("ann: a", "bo: b"), bad, CLOSE], scripted("ann"), scripted("bo", BOOM))
    assert attempts(done) == {"lead-1": 1, "task-1a": 1, "task-1b": 1, "lead-2": 2}
    assert cause in brief(done, "lead-2")


@pytest.mark.parametrize(
    "outcome",
    [
        Failed(reason="No access", gave_up=True),
        Done(output="No access", undone="It was blocked."),
        Done(output="**GAVE UP:** No access"),
    ],
)
async def test_a_member_that_gave_up_is_a_stall_and_is_not_delivered(squad, outcome):
    async def member(assignment):
        return outcome

    squad.add_role({"key": "bo"}, member)
    done = await lead(squad, [give("ann: a"), give("bo: b"), CLOSE], scripted("ann"), steps=[step("s", "bo")])
    stall = ledger(squad, done).entries[-2]
    assert (stall.kind, stall.text) == ("stall", "It failed: No access")
    assert (done.status, output(done)) == ("degraded", "Done.\n\nby ann")


@pytest.mark.parametrize(("replies", "stalls"), [([BOOM] * 3, 1), ([BOOM, "ok", BOOM], 0), (["ok", BOOM], 0)])
async def test_a_turn_stalls_once_and_only_if_all_its_tasks_do(squad, replies, stalls):
    done = await lead(squad, [give("ann: a", "ann: b", "ann: c"), CLOSE], scripted("ann", *replies))
    assert (ledger(squad, done).turns, ledger(squad, done).stalls, done.status) == (1, stalls, "degraded")


async def test_a_retry_does_the_failed_tasks_again_and_wakes_the_leader_once(squad):
    done = await lead(squad, [give("ann: a", "ann: b"), CLOSE], scripted("ann", BOOM, BOOM, "one", "two"))
    await squad.retry(done.id)
    done = await squad.wait(done.id)
    assert (done.status, [each.id for each in done.steps][3:]) == ("completed", ["lead-2", "lead-3"])
