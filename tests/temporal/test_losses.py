"""Killed workers and coordinators lose no run, and repeat nothing that a person approved."""

import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from squad_core import Squad
from tests.backends.agent.agents import job, sh
from tests.model_server import METERED, ModelServer, calls, delta, stream
from tests.repositories import BUGGY, delivered, repository
from tests.runs import answer, attempts, blueprint, output, run, start, step, until
from tests.temporal.cluster import COMMAND, configure
from tests.temporal.scenes import Held, log_of, provider

WARNING = "may have partly run"


@pytest.fixture
def held(tmp_path):
    return Held(tmp_path)


@pytest.fixture
def impatient(squad, server, queue):
    configure(squad.data, server.address, task_queue=queue, lost_after_s=3)


def busy_one(pair):
    return next(each for each in pair if each.started > each.printed.count(" Finished "))


def gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


async def kill_coordinator(squad, when, *arguments):
    """Runs a command in a process of its own until `when(run_id)`, and returns that id."""
    with subprocess.Popen(
        [*COMMAND, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as process:
        try:
            await until(lambda: squad.run_ids() and squad.runs() and when(squad.run_ids()[0]))
        finally:
            process.kill()
    return squad.run_ids()[0]


async def test_a_killed_workers_step_finishes_on_the_other(squad, impatient, workers, held):
    pair = workers(2)
    run_id = await start(squad, held.job())
    await until(lambda: held.starts)
    killed = busy_one(pair)
    killed.kill()
    await until(lambda: len(held.starts) == 2)
    held.release()
    done = await squad.wait(run_id)
    assert (done.status, attempts(done), output(done)) == ("completed", {"a": 1}, "under way\nall done\n")
    assert [each.started for each in pair] == [1, 1]
    assert gone(held.starts[0])


async def test_an_approved_step_whose_worker_is_lost_is_asked_about_again(squad, impatient, workers, held):
    pair = workers(2)
    waiting = await run(squad, held.job(requires_approval=True))
    await squad.respond(waiting.id, choice="approve")
    await until(lambda: held.starts)
    busy_one(pair).kill()
    again = await squad.wait(waiting.id)
    assert WARNING in again.pending[0].question
    assert len(held.starts) == 1
    held.release()
    assert (await answer(squad, again, choice="approve")).status == "completed"
    assert len(held.starts) == 2


async def test_a_granted_command_whose_worker_is_lost_is_asked_about_again(
    squad, impatient, workers, confined
):
    with ModelServer([sh("echo one > one.txt"), sh("sleep 600"), "Left it."]) as model:
        pair = workers(2, config=provider(model))
        waiting = await run(squad, job({"bash_permission": "ask"}))
        await squad.respond(waiting.id, choice="approve")
        await until(lambda: sum(each.started for each in pair) == 3)
        busy_one(pair).kill()
        again = await squad.wait(waiting.id)
        assert WARNING in again.pending[0].question and again.pending[0].question.endswith("sleep 600")
        done = await answer(squad, again, choice="reject")
    assert (done.status, done.usage.input_tokens) == ("completed", 30)
    assert WARNING in model.requests[-1].results[-1]
    assert Path(done.folder, "tasks/01_worker/one.txt").read_text() == "one\n"


async def test_a_killed_coordinator_reattaches_and_repeats_no_call(squad, workers):
    go_on = threading.Event()
    last = stream(delta(content="Nearly there. "), go_on, delta(content="Done."), delta("stop"), METERED)
    squad.add_blueprint(job({}))
    with ModelServer([calls(("list_files", {})), last]) as model:
        (worker,) = workers(1, config=provider(model))
        run_id = await kill_coordinator(
            squad, lambda run_id: "Nearly there." in log_of(squad, run_id), "run", "Go", "--task-key", "job"
        )
        await squad.resume(run_id)
        await until(lambda: "Re-attached" in log_of(squad, run_id))
        go_on.set()
        done = await squad.wait(run_id)
    assert (done.status, output(done)) == ("completed", "Nearly there. Done.")
    assert (len(model.requests), worker.started, done.usage.input_tokens) == (2, 1, 20)
    assert log_of(squad, run_id).count("Nearly there.") == 1


@pytest.mark.parametrize("finished", [False, True])
async def test_a_step_approved_again_after_a_crash_does_not_run_twice(squad, workers, held, finished):
    (worker,) = workers(1)
    run_id = (await run(squad, held.job(requires_approval=True))).id
    await kill_coordinator(squad, lambda _: held.starts, "runs", "respond", run_id, "--choice", "approve")
    if finished:
        held.release()
        await until(lambda: "Finished" in worker.printed)
    await squad.resume(run_id)
    assert WARNING in (await squad.wait(run_id)).pending[0].question
    await squad.respond(run_id, choice="approve")
    await until(lambda: "Re-attached" in log_of(squad, run_id))
    held.release()
    assert output(await squad.wait(run_id)) == "under way\nall done\n"
    assert len(held.starts) == 1


async def test_an_outcome_that_landed_but_missed_the_journal_lands_once(squad, workers, tmp_path):
    (worker,) = workers(1)
    role = {"key": "worker", "backend": "command"}
    role["command"] = ["sh", "-c", 'echo "# more" >> "$AGENT_SQUAD_PROJECT/calc.py"; echo Added.']
    project = repository(tmp_path / "project", {"calc.py": BUGGY})
    done = await run(squad, blueprint([step("a")], role), project=project)
    journal = Path(done.folder, "journal.jsonl")
    lines = journal.read_bytes().splitlines(keepends=True)
    records = squad.history(done.id).records
    cut = next(at for at, each in enumerate(records) if "StepDelivered" in repr(each.entries))
    journal.write_bytes(b"".join(lines[:cut]))
    async with Squad(squad.data) as restarted:
        await restarted.resume(done.id)
        assert (await restarted.wait(done.id)).status == "completed"
        assert "Re-attached" in log_of(restarted, done.id)
    assert delivered(done, "calc.py") == BUGGY + "# more\n"
    assert worker.started == 1


async def test_a_pause_leaves_the_step_running_and_a_cancel_ends_it(squad, workers, held):
    workers(1)
    run_id = await start(squad, held.job())
    await until(lambda: held.starts)
    await squad.pause(run_id, now=True)
    await squad.wait(run_id)
    await squad.resume(run_id)
    await until(lambda: "Re-attached" in log_of(squad, run_id))
    await squad.cancel(run_id)
    await until(lambda: gone(held.starts[0]))
    await squad.wait(run_id)
    held.release()
    await squad.retry(run_id)
    assert (await squad.wait(run_id)).status == "completed"
    assert len(held.starts) == 2


async def test_a_step_past_its_timeout_ends_on_the_worker(squad, workers, held):
    (worker,) = workers(1)
    failed = await run(squad, held.job(timeout_s=1))
    assert "timeout_s" in failed.reason
    await until(lambda: "Cut off" in worker.printed and all(map(gone, held.starts)))


async def test_a_second_interrupt_cuts_a_workers_steps_off(squad, workers, held):
    (worker,) = workers(1)
    waiting = await run(squad, held.job({"bash_permission": "ask"}))
    await squad.respond(waiting.id, choice="approve")
    await until(lambda: held.starts)
    os.kill(worker.process.pid, signal.SIGINT)
    await until(lambda: "Finishing" in worker.printed)
    os.kill(worker.process.pid, signal.SIGINT)
    assert WARNING in (await squad.wait(waiting.id)).pending[0].question
    await until(lambda: worker.process.poll() is not None and gone(held.starts[0]))


async def test_cancelling_a_paused_run_ends_the_step_that_it_left_running(squad, workers, held):
    workers(1)
    run_id = await start(squad, held.job())
    await until(lambda: held.starts)
    await squad.pause(run_id, now=True)
    await squad.wait(run_id)
    assert not gone(held.starts[0])
    await squad.cancel(run_id)
    await until(lambda: gone(held.starts[0]))
