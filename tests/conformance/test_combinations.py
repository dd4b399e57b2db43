"""Where one feature meets another, no approval is got around and no ending is untrue."""

import json
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.errors import InvalidInput
from squad_core.processes.environment import without_secrets
from tests.conformance.scripts import decision, found, review_plan
from tests.conformance.test_edges import CLOSE, DELEGATE, SPENDER, lead, review
from tests.runs import (
    Clock,
    answer,
    attempts,
    blueprint,
    leaves,
    output,
    run,
    scripted,
    start,
    statuses,
    step,
    view,
)

WORKER, DEPLOYER = scripted("worker"), scripted("deployer")
GUARDED = step("deploy", "deployer", requires_approval=True)


def picks(**branches):
    return [{"when": {"field": "output", "equals": word}, "then": then} for word, then in branches.items()]


@pytest.mark.parametrize(
    ("first", "reply", "options"),
    [
        ({"branches": picks(skip=[], go=["deploy"]), "handoff": "deployer"}, "skip", {}),
        (
            {"branches": picks(skip=[], go=["deploy"])},
            leaves("skip", mail=[{"to": "deployer", "text": "Go"}]),
            {"topology": "mailbox"},
        ),
        ({}, "ok", {"evaluator_role": "judge", "adjustment_approval": "never"}),
    ],
    ids=["handoff", "mail", "adjustment"],
)
async def test_a_step_added_for_a_guarded_role_needs_approval_too(squad, first, reply, options):
    judge = scripted("judge", leaves(adjustment={"add": [step("copy", "deployer")]}))
    waiting = await run(
        squad, blueprint([step("a", **first), GUARDED], scripted("worker", reply), DEPLOYER, judge), **options
    )
    assert [gate.kind for gate in waiting.pending] == ["confirmation"]
    assert not any(each.attempts for each in waiting.steps if each.role == "deployer")


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("- [ ] SQL injection in login.py", "failed"),
        ("The argument string[] is never checked.", "failed"),
        ("def f(x=[]) shares its default.", "failed"),
        ("I found nothing: [] That is all.", "completed"),
        ("I read it all.\n```json\n[]\n```", "completed"),
        ('{"findings": []}', "completed"),
    ],
)
async def test_brackets_in_prose_are_not_a_clean_review(squad, reply, status):
    assert (await review(squad, review_plan([reply]))).status == status


async def test_a_finder_can_hand_off(squad):
    plan = review_plan([found("a.py:1")])
    plan["steps"][0]["handoff"] = "worker"
    plan["roles"].append(WORKER)
    done = await review(squad, plan)
    assert (done.status, "a.py:1" in output(done)) == ("completed", True)


async def test_a_seat_that_loops_is_refused(squad):
    with pytest.raises(InvalidInput, match="seat"):
        await start(squad, blueprint([step("a", loop={})]), topology="group_chat")


async def test_a_router_that_fails_or_is_skipped_takes_no_branch(squad):
    failed = await run(
        squad, blueprint([step("pick", branches=picks(x=["fix"]), critical=False), step("fix")])
    )
    assert (failed.status, attempts(failed)["fix"]) == ("failed", 0)
    steps = [
        step("outer", branches=picks(a=["inner"], b=["other"])),
        step("inner", branches=picks(x=["x"], y=["y"])),
        step("x"),
        step("y"),
        step("other"),
    ]
    assert (await run(squad, blueprint(steps, scripted("worker", "b")))).skipped == ("inner", "x", "y")


@pytest.mark.parametrize(("before", "status"), [([], "failed"), ([step("work", "deployer")], "completed")])
async def test_a_routers_word_is_never_the_deliverable(squad, before, status):
    steps = [*before, step("pick", branches=picks(none=[], bug=["fix"])), step("fix")]
    result = await run(squad, blueprint(steps, scripted("worker", "none"), DEPLOYER))
    assert (result.status, result.deliverable and output(result)) == (
        status,
        "by deployer" if before else None,
    )


async def test_a_repaired_router_can_take_the_branch_that_it_skipped(squad):
    branches = [{"when": {"field": "bug", "equals": True}, "then": ["fix"]}, {"then": []}]
    worker = scripted("worker", "seen", "fine", leaves("broken", fields={"bug": True}), "Fixed")
    plan = blueprint(
        [step("look"), step("pick", branches=branches), step("fix")], worker, checks=[{"contains": "Fixed"}]
    )
    assert output(await run(squad, plan)) == "Fixed"


async def test_the_draft_that_is_delivered_is_the_one_that_was_scored(squad):
    writer = scripted("worker", "one", "two", leaves("three", fields={"done": True}))
    plan = blueprint(
        [step("draft", loop={}), step("judge", "critic")], writer, scripted("critic", '{"score": 0.9}')
    )
    assert output(await run(squad, plan, topology="evaluator_optimizer")) == "three"


async def test_a_judge_that_breaks_down_fails_only_its_round(squad):
    critic = scripted("critic", '{"score": 0.5}', {"files": {"fields.json": "{"}}, '{"score": 0.9}')
    plan = blueprint([step("draft"), step("judge", "critic")], scripted("worker", "v1", "v2", "v3"), critic)
    done = await run(squad, plan, topology="evaluator_optimizer")
    assert (done.status, output(done)) == ("completed", "v3")


async def test_a_retry_repairs_a_refused_deliverable_and_hides_no_earlier_failure(squad):
    roles = scripted("worker", "wrong", "right"), scripted("broken", {"error": "boom"}, "late")
    plan = blueprint(
        [step("one", "broken", critical=False), step("two")], *roles, checks=[{"contains": "right"}]
    )
    failed = await run(squad, plan, hitl_mode="auto", repair_budget=0)
    await squad.retry(failed.id)
    done = await squad.wait(failed.id)
    assert (done.status, output(done), attempts(done)) == ("degraded", "right", {"one": 1, "two": 2})


async def test_one_loops_end_is_not_anothers(squad):
    worker = scripted("worker", leaves(fields={"done": True}), "never done")
    done = await run(squad, blueprint([step("a", loop={}), step("b", loop={})], worker))
    assert (done.status, attempts(done)) == ("degraded", {"a": 1, "b": 3})


async def test_a_loop_that_a_repair_finishes_is_not_degraded(squad):
    worker = scripted("worker", "wrong", leaves("right", fields={"done": True}))
    plan = blueprint([step("a", loop={"max_iterations": 1})], worker, checks=[{"contains": "right"}])
    assert (await run(squad, plan)).status == "completed"


async def test_a_loop_that_fails_later_keeps_its_accepted_work(squad):
    done = await run(
        squad, blueprint([step("a", loop={}, critical=False)], scripted("worker", "first", {"error": "boom"}))
    )
    assert (done.status, output(done)) == ("degraded", "first")


async def test_a_manual_pass_stays_in_the_manifest(squad):
    worker = scripted("worker", "wrong", leaves("right", fields={"done": True}))
    waiting = await run(
        squad, blueprint([step("a", loop={}, checks=[{"contains": "right"}])], worker), repair_budget=0
    )
    assert view(await answer(squad, waiting, choice="approve"), "manifest.json")["quality"]["manual_pass"]


async def test_a_critics_score_stays_off_the_blackboard(squad):
    roles = scripted("worker", leaves(fields={"score": 7})), scripted("critic", leaves(fields={"score": 0.9}))
    done = await run(squad, blueprint([step("a")], *roles, checks=[{"role": "critic"}]))
    assert squad.blackboard(done.id).fields == {"score": 7}


async def test_a_leader_whose_members_gave_nothing_does_not_complete(squad):
    assert (await lead(squad, DELEGATE, CLOSE, worker=[""])).status == "degraded"
    assert (await lead(squad, decision("failed", reason="No"))).deliverable is None


async def test_when_a_handoffs_receiver_fails_the_senders_work_is_delivered(squad):
    roles = scripted("worker", "new"), scripted("editor", "old", {"error": "boom"})
    steps = [step("early", "editor"), step("draft", handoff="editor"), step("edit", "editor", critical=False)]
    assert output(await run(squad, blueprint(steps, *roles), topology="handoff")) == "new"


@pytest.mark.parametrize("budget", [{"max_total_steps": 2}, {"max_tokens": 100}])
async def test_a_run_that_a_budget_stopped_goes_on_by_retry_or_fork_and_repeats_nothing(squad, budget):
    plan = SPENDER | {
        "roles": [scripted("worker", *({"output": each, "usage": {"input_tokens": 60}} for each in "1234"))]
    }
    stopped = await run(squad, plan, hitl_mode="auto", **budget)
    fork = await squad.wait(await squad.fork(stopped.id))
    await squad.retry(stopped.id)
    for done in (fork, await squad.wait(stopped.id)):
        assert (done.status, output(done), set(attempts(done).values())) == ("completed", "4", {1})
        assert squad.verify(done.id).intact
    assert Path(stopped.folder, "attempts/output-1.md").read_text() == "2"


async def test_a_retry_after_a_deadline_has_that_time_again(data):
    async with Squad(data, clock=(clock := Clock())) as squad:
        waiting = await run(squad, blueprint([GUARDED], DEPLOYER), deadline_s=60)
        clock.now += 61
        await squad.retry(waiting.id)
        assert (await answer(squad, await squad.wait(waiting.id), choice="approve")).status == "completed"


async def test_an_extension_counts_from_what_has_been_spent(squad):
    waiting = await run(squad, SPENDER, max_tokens=5)
    assert statuses(await answer(squad, waiting, choice="extend"))["b"] == "completed"


async def test_a_budget_stop_with_only_empty_output_fails(squad):
    assert (
        await run(squad, blueprint([step("a"), step("b")], scripted("worker", "")), max_total_steps=1)
    ).status == "failed"


async def test_a_cost_budget_is_refused_where_nothing_has_a_price(data, model):
    model([])
    async with Squad(data) as squad:
        with pytest.raises(InvalidInput, match="input_price"):
            await start(
                squad, blueprint([step("a")], {"key": "worker"}), stop_when={"any": [{"max_cost": 1}]}
            )


async def test_a_feed_damaged_in_place_is_rebuilt(squad):
    done = await run(squad, blueprint([step("a")]))
    feed = Path(done.folder, "events.jsonl")
    feed.write_bytes(bytes(feed.stat().st_size))
    squad.inspect(done.id)
    assert json.loads(feed.read_text().splitlines()[0])["type"] == "run_started"


def test_a_key_inside_another_variable_is_withheld_from_children(monkeypatch):
    monkeypatch.setenv("AUTH", "Bearer the-providers-key")
    assert {"AUTH", "PATH"} & without_secrets(["the-providers-key", "/"]).keys() == {"PATH"}
