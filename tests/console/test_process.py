"""The console as a real process on a pseudo-terminal: quitting, a dropped line, job control, the editor."""

import asyncio
import json
import os
import re
import shlex
import signal
import subprocess

import pytest

from benchmarks.workloads.seat import Seat
from tests.cli.conftest import COMMAND, Tally
from tests.runs import blueprint, run, start, step, until

DOWN = "\x1b[B"
STEPS = [step("first"), step("slow"), step("last")]


@pytest.fixture
def tally(tmp_path):
    made = Tally(tmp_path)
    yield made
    made.release()


@pytest.fixture
async def driving(squad, tally):
    """A console that has just taken a run into its slow step."""
    plan = blueprint([step("first", requires_approval=True), *STEPS[1:]], tally.role)
    waiting = await run(squad, plan, "Long \x1b]0;x\a job")
    with Seat(COMMAND) as seat:
        seat.sees("\x1b]2;▲ 1 needs you · Long ␛]0;x␇ job")
        seat.type("a")
        seat.sees("esc later")
        seat.type(DOWN + "\r")
        tally.wait_for("slow")
        yield seat, waiting.id


def leave(seat, choice):
    seat.type("\x11")
    seat.sees("Go on in the background")
    seat.type(DOWN * choice + "\r")


async def comes_to(squad, run_id, status):
    await until(lambda: not squad.is_driven(run_id))
    assert squad.inspect(run_id).status == status


@pytest.mark.parametrize("how", ["chosen", "dropped"])
async def test_in_the_background_the_run_goes_on_and_the_next_start_tells_of_it(squad, tally, driving, how):
    seat, run_id = driving
    if how == "chosen":
        leave(seat, 1)
        seat.sees("Driving 1 run in the background")
    else:
        seat.hang_up()
    assert seat.process.wait(30) == 0
    await until(lambda: run_id in (squad.data / "console.json").read_text())
    tally.release()
    await comes_to(squad, run_id, "completed")
    assert tally.starts == ["first", "slow", "last"]
    with Seat(COMMAND) as again:
        again.sees("(?s)While you were away.*Ended 1")


async def test_pausing_lets_the_step_at_work_finish(squad, tally, driving):
    seat, run_id = driving
    leave(seat, 2)
    seat.sees("Steps at work finish in the background")
    assert seat.process.wait(30) == 0
    tally.release()
    await comes_to(squad, run_id, "paused")
    assert [each.status for each in squad.inspect(run_id).steps] == ["completed", "completed", "pending"]


async def test_a_step_that_was_cut_off_starts_again_only_when_asked(squad, tally, driving):
    seat, _ = driving
    leave(seat, 3)
    seat.sees("Paused 1 run")
    assert seat.process.wait(30) == 0
    tally.release()
    with Seat(COMMAND) as again:
        again.sees("Resume 1 run")
        assert tally.starts == ["first", "slow"]
        again.type(DOWN + "\r")
        again.sees("3 of 3")
    assert tally.starts == ["first", "slow", "slow", "last"]


async def test_job_control_resizing_and_the_editor_work_under_a_shell(squad):
    done = await squad.wait(await start(squad, blueprint(STEPS)))
    editor = shlex.join(["sh", "-c", 'echo "editing $0"; read line'])
    with Seat(["bash", "--norc", "-i"], {"PS1": "ready> ", "VISUAL": editor, "HISTFILE": ""}) as seat:
        seat.sees("ready> ")
        seat.type(shlex.join(COMMAND) + "\r")
        seat.sees("3 of 3")
        seat.type("\x1a")
        seat.sees("(?s)Stopped.*ready> ")
        seat.type("fg\r")
        seat.sees("3 of 3")
        seat.resize(200, 50)
        seat.sees("(?:─){130}")
        seat.type("e")
        seat.sees(f"editing {re.escape(done.deliverable)}")
        seat.type("\r")
        seat.sees("3 of 3")
        seat.type("q")
        seat.sees("ready> ")
        seat.type("echo status $?\r")
        seat.sees("status 0")


async def test_no_color_leaves_no_hue(squad):
    await run(squad, blueprint(STEPS))
    with Seat(COMMAND, {"NO_COLOR": "1"}) as seat:
        seat.sees("3 of 3")
    colors = set(re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)[;m]", seat.painted))
    assert {len(set(color)) for color in colors} == {1}


@pytest.mark.parametrize("flags", [[], ["--json"]])
async def test_a_detached_run_hands_back_its_id_and_goes_on(squad, tally, flags):
    squad.add_blueprint(blueprint(STEPS, tally.role))
    command = [*COMMAND, "run", "Job", "--task-key", "job", "--detach", *flags]
    printed = await asyncio.to_thread(subprocess.check_output, command, text=True, timeout=30)
    run_id = json.loads(printed)["id"] if flags else printed.removesuffix("\n")
    tally.wait_for("slow")
    assert squad.is_driven(run_id)
    tally.release()
    await comes_to(squad, run_id, "completed")


def test_bad_input_to_a_detached_run_is_reported_in_the_foreground():
    command = [*COMMAND, "run", "Job", "--task-key", "nope", "--detach"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stdout) == (2, "")
    assert "nope" in result.stderr


@pytest.mark.parametrize("editing", [False, True])
async def test_a_line_that_drops_under_a_shell_cuts_off_no_step(squad, tally, editing):
    run_id = await start(squad, blueprint(STEPS, tally.role))
    await squad.pause(run_id)
    await squad.wait(run_id)
    editor = shlex.join(["sh", "-c", "echo editing; read line"])
    with Seat(["bash", "--norc", "-i"], {"VISUAL": editor, "HISTFILE": ""}) as seat:
        seat.type(shlex.join(COMMAND) + "\r")
        seat.sees("p resume")
        seat.type("p")
        tally.wait_for("slow")
        if editing:
            seat.sees("1 of 3")
            seat.type("2e")
            seat.sees("editing")
        seat.hang_up()
    await until(lambda: run_id in (squad.data / "console.json").read_text())
    tally.release()
    await comes_to(squad, run_id, "completed")
    assert tally.starts == ["first", "slow", "last"]


async def test_text_that_arrives_with_the_key_for_its_box_gives_no_order(squad):
    waiting = await run(squad, blueprint([step("first", requires_approval=True)]))
    await squad.pause(waiting.id)
    with Seat(COMMAND) as seat:
        seat.sees("p resume")
        seat.type("sping 快一点\x13")
        seat.sees("Steered")
    after = squad.inspect(waiting.id)
    assert (after.status, [each.text for each in after.undelivered]) == ("paused", ["ping 快一点"])


@pytest.mark.parametrize("victim", ["worker", "holder"])
async def test_after_a_kill_the_next_start_offers_to_resume(squad, tally, driving, victim):
    seat, run_id = driving
    worker = subprocess.check_output(["pgrep", "-P", str(seat.process.pid)])
    os.kill(int(worker) if victim == "worker" else seat.process.pid, signal.SIGKILL)
    assert seat.process.wait(30) == (128 + signal.SIGKILL if victim == "worker" else -signal.SIGKILL)
    await comes_to(squad, run_id, "paused")
    with Seat(COMMAND) as again:
        again.sees("Resume 1 run")
    assert tally.starts == ["first", "slow"]


async def test_a_character_in_two_reads_is_whole_and_a_stray_byte_is_survived(squad):
    await run(squad, blueprint([step("first")]), "定价研究")
    with Seat(COMMAND) as seat:
        seat.sees("by worker")
        seat.type("n")
        seat.sees("Goal")
        head, tail = "没".encode()[:1], "没".encode()[1:]
        for part in (head, tail + b"\xff", b"end"):
            seat.type(part)
            seat.watch(0.05)
        seat.sees("没\ufffdend")
