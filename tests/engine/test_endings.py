"""`completed` is a promise: each way of falling short ends the run otherwise, and is named."""

import json
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.errors import Refused
from squad_core.model.steps import Check
from tests.backends.agent.agents import begin, job
from tests.conformance.scripts import decision, found, review_plan
from tests.model_server import calls, error
from tests.quality.test_loop import AGENT, editor, writes
from tests.repositories import BUGGY, FIXED, TESTS, repository
from tests.runs import attempts, blueprint, brief, leaves, output, run, scripted, statuses, step, view

COMMENTED = {"calc.py": f"# Adds.\n{BUGGY}"}


def shell(line):
    return Check.shell(line).model_dump(mode="json", exclude_defaults=True)


async def retried(squad, ended):
    await squad.retry(ended.id)
    return await squad.wait(ended.id)


async def test_a_step_that_uses_up_its_calls_and_delivers_nothing_is_named_everywhere(data, model):
    model(lambda asked: calls(("list_files", {"offset": len(asked.results)})))
    plan = blueprint([step("dig"), step("write", "writer")], AGENT, scripted("writer", "The report."))
    async with Squad(data) as squad:
        done = await run(
            squad, plan, max_steps=4, checks=[{"contains": "report"}], evolve=False, hitl_mode="auto"
        )
        events = [each async for each in squad.events(done.id)]
    assert (done.status, statuses(done)) == ("degraded", {"dig": "failed", "write": "completed"})
    assert "Step dig (worker) failed: it ran out of model calls and delivered nothing" in done.reason
    assert [each["step"] for each in events[-1].data["shortfalls"]] == ["dig"]
    assert [each["step"] for each in view(done, "manifest.json")["shortfalls"]] == ["dig"]
    assert "Step dig (worker) failed" in brief(done, "write")


async def test_work_that_was_cut_short_is_not_excused_by_a_check_on_the_deliverable(data, model):
    model(lambda asked: writes("output.md", f"Half a report, {len(asked.results)}"))
    done = await begin(
        data, job({}), max_steps=4, checks=[{"contains": "report"}], evolve=False, hitl_mode="auto"
    )
    assert done.status == "degraded" and "Step a ran out of model calls" in done.reason


@pytest.mark.parametrize(
    "role", [scripted("quiet", " \n"), {"key": "quiet", "backend": "command", "command": ["true"]}]
)
@pytest.mark.parametrize(("checks", "status"), [([], "degraded"), ([{"command": ["true"]}], "completed")])
async def test_a_step_that_leaves_nothing_counts_only_by_its_own_check(squad, role, checks, status):
    plan = blueprint([step("a", "quiet", checks=checks), step("b")], role, scripted("worker"))
    assert (await run(squad, plan)).status == status


async def test_giving_up_fails_the_step_in_the_agents_words(data, model):
    model([calls(("give_up", {"reason": "The 2019 figures are not in the materials"}))])
    failed = await begin(data, job({}), evolve=False)
    assert (failed.status, failed.deliverable) == ("failed", None)
    assert failed.steps[0].reason == "The 2019 figures are not in the materials"


@pytest.mark.parametrize(
    "goal", ["Make test_add pass", "让test_add通过", "Fix test_calc.py", "Fix test_calc.py::test_add"]
)
@pytest.mark.parametrize(
    "change",
    [{}, COMMENTED, {"test_calc.py": TESTS.replace("def test_add", "def old_add")}],
    ids=["nothing", "a comment", "the test removed"],
)
async def test_a_failing_test_that_the_goal_names_is_a_failed_check(squad, tmp_path, goal, change):
    editor(squad, change, {"calc.py": FIXED, "test_calc.py": TESTS})
    done = await run(squad, blueprint([step("work")]), goal, project=repository(tmp_path / "repo"))
    assert (done.status, attempts(done)) == ("completed", {"work": 2})
    assert "they do not pass: test_calc::test_add" in brief(done, "work")


@pytest.mark.parametrize(
    ("goal", "change", "checks", "status"),
    [
        ("Add a comment", COMMENTED, [], "degraded"),
        ("Add a comment", COMMENTED, [shell("grep -q Adds calc.py")], "completed"),
        ("Fix the failing test", {}, [], "degraded"),
        ("Describe the project", {}, [], "completed"),
    ],
)
async def test_tests_that_failed_before_and_still_do(squad, tmp_path, goal, change, checks, status):
    editor(squad, change)
    done = await run(
        squad, blueprint([step("work")]), goal, project=repository(tmp_path / "repo"), checks=checks
    )
    assert (done.status, attempts(done)) == (status, {"work": 1})
    assert ("test_calc::test_add" in done.reason) is (goal != "Describe the project")


async def test_checks_see_only_what_the_patch_holds_and_the_agent_is_told(squad, tmp_path):
    project = repository(tmp_path / "repo", {"calc.py": BUGGY, "test_calc.py": TESTS, ".gitignore": "lib/\n"})

    async def work(assignment):
        copy = assignment.project_copy
        if assignment.attempt == 1:
            (copy / "src/lib").mkdir(parents=True)
            (copy / "src/lib/util.py").write_text(FIXED)
            (copy / "calc.py").write_text("from src.lib.util import add, one\n")
        else:
            (copy / ".gitignore").write_text("/lib/\n")
        return "Fixed."

    squad.add_role(AGENT, work)
    done = await run(squad, blueprint([step("work")]), project=project)
    assert (done.status, attempts(done)) == ("completed", {"work": 2})
    assert "leaves out what .gitignore matches: src/lib/." in brief(done, "work")
    assert "src/lib/util.py" in squad.apply(done.id)


@pytest.mark.parametrize("check", [{"command": ["no-such-tester"]}, shell("cd . && no-such-tester -q")])
async def test_a_missing_program_is_no_failed_check(squad, check):
    failed = await run(squad, blueprint([step("a")], checks=[check]))
    assert (failed.status, attempts(failed), view(failed, "manifest.json")["quality"]["checks"]) == (
        "failed",
        {"a": 1},
        [],
    )
    assert "could not be made" in failed.reason and "needs no-such-tester" in failed.reason


async def test_a_missing_script_that_the_work_was_to_write_is_a_failed_check(squad):
    waiting = await run(squad, blueprint([step("a")], checks=[shell("./build.sh")]), repair_budget=0)
    assert waiting.pending[0].kind == "quality_review"


@pytest.mark.parametrize("subject", ["step", "deliverable"])
async def test_a_critic_whose_provider_fails_spends_no_repair_and_a_retry_asks_it_alone(data, model, subject):
    server = model([error(401), '{"score": 0.9}'])
    checks = {"checks": [{"role": "critic"}]}
    steps, more = ([step("a", **checks)], {}) if subject == "step" else ([step("a")], checks)
    async with Squad(data) as squad:
        failed = await run(
            squad, blueprint(steps, scripted("worker", "The draft."), {"key": "critic"}, **more)
        )
        assert failed.status == "failed" and "could not be made by critic" in failed.reason
        done = await retried(squad, failed)
    assert (done.status, attempts(done)) == ("completed", {"a": 1})
    assert "The draft." in server.requests[1].text


async def test_a_judge_whose_provider_fails_costs_no_draft(data, model):
    model([error(401), '{"score": 0.9}'])
    plan = blueprint([step("draft"), step("judge", "critic")], scripted("worker"), {"key": "critic"})
    async with Squad(data) as squad:
        degraded = await run(squad, plan, topology="evaluator_optimizer")
        done = await retried(squad, degraded)
    assert (degraded.status, done.status, attempts(done)["draft"]) == ("degraded", "completed", 1)


@pytest.mark.parametrize(("severity", "status"), [("critical", "degraded"), ("low", "completed")])
async def test_findings_past_the_cap_are_counted_and_listed(squad, severity, status):
    many = json.dumps(
        [{"location": f"f{n}.py", "issue": f"Fault {n}", "severity": severity} for n in range(25)]
    )
    done = await run(
        squad,
        review_plan([many], scripted("checker", "VERDICT: PASS")),
        topology="review",
        review_verify_role="checker",
    )
    assert done.status == status and "confirmed: 10 of 25. Not checked: 15." in done.reason
    assert all(f"Fault {n}" in output(done) for n in range(25))


async def test_a_runs_backend_must_exist_and_replaces_the_stub(data, model):
    model(["Real work."])
    plan = job({"backend": "stub"})
    unknown, known = await begin(data, plan, backend="nope"), await begin(data, plan, backend="agent-native")
    assert unknown.status == "failed" and "nope" in unknown.reason
    assert (output(known), known.stand_ins) == ("Real work.", ())


async def test_a_retry_does_a_degraded_runs_failed_step_again_and_what_did_without_it(squad):
    steps = [step("a", "flaky", critical=False), step("b", needs=[]), step("join", needs=["a", "b"])]
    degraded = await run(
        squad, blueprint(steps, scripted("flaky", {"error": "boom"}, "Mended."), scripted("worker"))
    )
    assert (degraded.status, squad.runs()[0].retryable) == ("degraded", True)
    done = await retried(squad, degraded)
    assert (done.status, attempts(done), done.shortfalls) == ("completed", {"a": 2, "b": 1, "join": 2}, ())
    assert "Mended." in brief(done, "join")
    assert squad.verify(done.id).intact


async def test_a_run_that_a_cap_left_degraded_has_nothing_to_retry(squad):
    degraded = await run(squad, blueprint([step("a", loop={"max_iterations": 1})]))
    with pytest.raises(Refused):
        await squad.retry(degraded.id)


async def test_a_retried_finder_has_its_findings_verified(squad):
    plan = review_plan([found("a.py:1"), {"error": "boom"}])
    plan["roles"][0]["replies"].append({"output": found("a.py:1", "c.py:3")})
    done = await retried(squad, await run(squad, plan, topology="review", review_verify_role="checker"))
    assert done.status == "completed" and "2 of 2" in done.reason
    assert attempts(done) == {"find-0": 1, "find-1": 2, "verify-1": 1, "verify-2": 1}


async def test_a_retried_member_gives_its_leader_another_turn(squad):
    def give(task):
        return decision("delegate", role="worker", task=task)

    boss = scripted(
        "boss",
        give("One"),
        give("Two"),
        decision("close", summary="Half."),
        decision("close", summary="All."),
    )
    plan = blueprint([], boss, scripted("worker", "first", {"error": "boom"}, "second"))
    degraded = await run(squad, plan, topology="leader", leader_role="boss")
    done = await retried(squad, degraded)
    assert (degraded.status, done.status) == ("degraded", "completed")
    assert [each in output(done) for each in ("All.", "first", "second")] == [True, False, True]


async def test_usage_by_role_and_handoffs_are_reported(squad):
    worker = scripted("worker", leaves() | {"usage": {"input_tokens": 7}})
    done = await run(squad, blueprint([step("a", handoff="editor")], worker, scripted("editor")))
    assert done.usage_by_role["worker"].input_tokens == 7
    assert view(done, "manifest.json")["usage_by_role"]["worker"]["input_tokens"] == 7
    assert [each["role"] for each in view(done, "workflow.json")["handoffs"]] == ["editor"]
    assert '"to_step":"handoff-1"' in Path(done.folder, "events.jsonl").read_text()
