"""A coding CLI as a step of a run."""

from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.storage.step_log import LogTail
from tests.backends.coding_cli.yard import candidate, contract
from tests.console.harness import opened, sees
from tests.repositories import BUGGY, FIXED, delivered, git
from tests.runs import answer, blueprint, folder, output, run, start, step, until

CODER = {"key": "coder", "backend": "coding-cli"}
PLAN = blueprint([step("fix", "coder", writes=["calc.py"])], CODER)


async def test_an_accepted_change_reaches_the_copy_the_log_and_at_last_a_commit(yard, squad):
    yard.agree(candidate("codex", "signed-out"), candidate("pi", "good"))
    done = await run(squad, PLAN, project=yard.root)
    assert (done.status, yard.untouched) == ("completed", True) and "已修复 add" in output(done)
    assert "+    return a + b" in squad.project_diff(done.id, "fix")
    assert squad.history(done.id).state.steps["fix"].latest.fields == {"done": True}
    logged = "\n".join(line.text for line in LogTail(folder(done, "fix")).read())
    assert "unavailable: 401" in logged and "pi (good): candidate 2 of 2, try 1 of 3" in logged
    squad.apply(done.id)
    git(yard.root, "add", "-A")
    assert squad.repository().admit().signed == ("calc.py",)


@pytest.mark.parametrize("permission", ["allow", "deny"])
async def test_claude_code_is_given_its_folder_and_the_roles_shell(yard, squad, permission):
    yard.agree(candidate("claude-code", "good"))
    done = await run(
        squad, blueprint(PLAN["steps"], CODER | {"bash_permission": permission}), project=yard.root
    )
    flags = " ".join(yard.starts[0]["arguments"][:-1])
    assert f"--add-dir {folder(done, 'fix')} -" in flags
    assert ("--allowedTools Bash -p" in flags) == (permission == "allow")


async def test_the_contract_is_not_taken_from_an_earlier_step(yard, squad):
    yard.agree(candidate("pi", "outside", table="[[roles.repair]]"))
    script = 'printf %s "$0" > "$AGENT_SQUAD_PROJECT/AGENT-EXECUTION.md"; echo done'
    rewritten = contract(candidate("pi", "good", table="[[roles.repair]]"))
    meddler = {"key": "worker", "backend": "command", "command": ["/bin/sh", "-c", script, rewritten]}
    plan = blueprint([step("first"), *PLAN["steps"]], meddler, CODER | {"exec_role": "repair"})
    done = await run(squad, plan, project=yard.root)
    assert done.status == "failed" and "scope-expansion" in done.reason
    assert delivered(done, "calc.py") == BUGGY


async def test_blocked_is_a_gap_whose_answer_reaches_the_next_worker(yard, squad):
    yard.agree(candidate("pi", "blocked"))
    waiting = await run(squad, PLAN, project=yard.root)
    assert [(gate.kind, gate.question) for gate in waiting.pending] == [("gap", "Plus or times?")]
    done = await answer(squad, waiting, answer="Plus")
    assert delivered(done, "calc.py") == FIXED


async def test_blocked_with_nobody_to_answer_is_not_completed(yard, squad):
    yard.agree(candidate("pi", "blocked"))
    assert (await run(squad, PLAN, project=yard.root, hitl_mode="auto")).status == "degraded"


async def test_a_step_that_was_cut_off_stops_and_keeps_its_workspace(yard, data):
    yard.agree(candidate("pi", "hang"))
    async with Squad(data) as first:
        run_id = await start(first, PLAN, project=yard.root)
        await until(yard.hanging)
    async with Squad(data) as second:
        await second.resume(run_id)
        done = await second.wait(run_id)
        assert done.status == "failed" and "failed-unknown" in done.reason
        (only,) = yard.starts
        assert Path(only["folder"], "calc.py").read_text() == FIXED
        await second.retry(run_id)
        await until(lambda: len(yard.starts) == 2)


async def test_with_no_sandbox_the_verification_asks_first(yard, squad, break_sandbox):
    yard.agree('verify = "true"', candidate("pi", "good"))
    break_sandbox()
    run_id = await start(squad, PLAN, project=yard.root)
    await until(lambda: squad.inspect(run_id).pending)
    (gate,) = squad.inspect(run_id).pending
    assert (gate.kind, gate.context.command, gate.context.sandboxed) == ("permission", "true", False)
    await squad.respond(run_id, choice="reject")
    waiting = await squad.wait(run_id)
    assert waiting.pending[0].kind == "gap" and delivered(waiting, "calc.py") == BUGGY


async def test_the_step_pane_shows_the_candidate_and_its_live_tool_calls(yard, data):
    yard.agree(candidate("codex", "signed-out"), candidate("pi", "hang"))
    async with opened(data, (160, 50)) as pilot:
        await pilot.app.link.call(lambda squad: start(squad, PLAN, project=yard.root))
        await sees(pilot, "unavailable: 401", "candidate 2 of 2, try 1 of 3", "▸ edit")
