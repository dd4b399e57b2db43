import json
import sys
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.storage.step_log import LogTail
from tests.runs import blueprint, folder, output, run, start, step, until


def plan(deed, shell="ask", agent="acp_agent.py"):
    command = [sys.executable, "-IS", str(Path(__file__).with_name(agent)), deed]
    role = {"key": "agent", "backend": "acp", "command": command, "bash_permission": shell}
    return blueprint([step("s", "agent")], role)


async def gate(squad, run_id, name):
    await until(lambda: [each.id for each in squad.inspect(run_id).pending] == [name])
    return squad.inspect(run_id).pending[0]


@pytest.mark.parametrize(
    ("shell", "choices", "heard"),
    [
        ("ask", ["approve"], "allow_once allow_once"),
        ("allow", ["reject", "once"], "reject_once allow_once"),
        ("deny", [], "reject_once reject_once"),
    ],
)
async def test_requests_are_gates_unless_denied_and_no_grant_becomes_the_agents_always(
    squad, shell, choices, heard
):
    run_id = await start(squad, plan("ask", shell))
    for number, choice in enumerate(choices, 1):
        assert (await gate(squad, run_id, f"g{number}")).context.command == "rm 'a b'"
        await squad.respond(run_id, choice=choice)
    done = await squad.wait(run_id)
    assert output(done) == heard
    logged = {(line.kind, line.text) for line in LogTail(folder(done, "s")).read()}
    assert {("text", "Starting."), ("tool_call", "Clean up"), ("tool_result", "removed")} <= logged


async def test_what_can_only_be_allowed_for_good_is_refused(squad):
    assert output(await run(squad, plan("always"))) == "cancelled cancelled"


async def test_no_file_or_terminal_is_offered(squad):
    assert output(await run(squad, plan("files"))) == "-32601 False"


@pytest.mark.parametrize(("deed", "reason"), [("crash", "It broke"), ("max_tokens", "max_tokens")])
async def test_an_unfinished_turn_fails_the_step(squad, deed, reason):
    done = await run(squad, plan(deed))
    assert done.status == "failed" and reason in done.reason


async def test_after_a_stop_an_approved_command_is_asked_about_again_with_a_warning(data):
    async with Squad(data) as first:
        run_id = await start(first, plan("ask"))
        await gate(first, run_id, "g1")
        await first.respond(run_id, choice="once")
        await gate(first, run_id, "g2")
    async with Squad(data) as second:
        await second.resume(run_id)
        assert "may have partly run" in (await gate(second, run_id, "g3")).question
        log = folder(second.inspect(run_id), "s") / "execution.log"
        await until(lambda: "Looking first." in log.read_text())


async def working(squad, outcome):
    run_id = await start(squad, plan(outcome, agent="acp_steered.py"))
    log = Path(squad.folder(run_id), "tasks/01_agent/execution.log")
    await until(lambda: squad.inspect(run_id).pending or (log.exists() and "Working." in log.read_text()))
    return run_id


@pytest.mark.parametrize(
    ("outcome", "now", "ways"),
    [
        ("injected", False, ["steering"]),
        ("injected", True, ["cancel", "prompt"]),
        ("plain", False, ["cancel", "prompt"]),
        ("failed", False, ["cancel", "prompt"]),
        ("error", False, ["cancel", "prompt"]),
        ("promptRequired", False, ["prompt"]),
        ("startedNewTurn", False, ["prompt"]),
    ],
)
async def test_a_message_reaches_the_working_agent_in_its_session(squad, outcome, now, ways):
    run_id = await working(squad, outcome)
    await squad.steer(run_id, "No global", now=now)
    done = await squad.wait(run_id)
    heard = json.loads(output(done))
    assert [way for way, _ in heard] == ways
    assert heard[-1][1].startswith("### Steering from the operator\n\nNo global")
    assert (done.steps[0].attempts, squad.state(run_id).steps["s"].unread) == (1, ())


@pytest.mark.parametrize(("now", "permission"), [(False, "selected"), (True, "cancelled")])
async def test_a_message_waits_for_an_open_gate_and_is_read_before_the_end(squad, now, permission):
    run_id = await working(squad, "asks")
    await squad.steer(run_id, "No global", now=now)
    await squad.respond(run_id, choice="once")
    await until(lambda: squad.inspect(run_id).status == "completed")
    heard = json.loads(output(squad.inspect(run_id)))
    assert heard[0][0] == permission and "No global" in heard[-1][1]


async def test_a_message_for_a_stopped_agent_is_in_its_next_session_once(squad):
    run_id = await working(squad, "injected")
    await squad.pause(run_id, now=True)
    await squad.wait(run_id)
    await squad.steer(run_id, "The port is 81")
    await squad.resume(run_id)
    done = await squad.wait(run_id)
    assert (output(done).count("The port is 81"), done.steps[0].attempts) == (1, 1)
