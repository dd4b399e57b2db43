import sys
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.storage.step_log import LogTail
from tests.runs import blueprint, folder, output, run, start, step, until


def plan(deed, shell="ask"):
    command = [sys.executable, "-IS", str(Path(__file__).with_name("acp_agent.py")), deed]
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
