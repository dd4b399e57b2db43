"""A process that was stopped, and a clock that was set back."""

import asyncio
import time

from squad_core import Squad
from tests.runs import Clock, blueprint, run, scripted, start, step, until


async def test_time_in_which_the_process_stood_still_counts_against_no_step(squad):
    async def work(_):
        # To the event loop this is the same as SIGSTOP and SIGCONT.
        time.sleep(1.5)
        await asyncio.sleep(0.05)
        return "Done."

    squad.add_role({"key": "worker"}, work)
    assert (await run(squad, blueprint([step("a", timeout_s=1)]))).status == "completed"


async def test_a_retry_comes_on_time_after_the_clock_is_set_back(data):
    clock = Clock()
    async with Squad(data, clock=clock) as squad:
        flaky = scripted("worker", {"error": "busy", "transient": True}, "ok")
        run_id = await start(squad, blueprint([step("a")], flaky), retry_delay_s=30)
        await until(lambda: squad.state(run_id).timers)
        clock.now -= 3600
        await until(lambda: list(squad.state(run_id).timers.values()) == [clock.now + 30])
        clock.now += 30
        assert (await squad.wait(run_id)).status == "completed"


async def test_so_does_the_timeout_of_a_gate_that_no_process_drives(data):
    clock = Clock()
    async with Squad(data, clock=clock) as squad:
        waiting = await run(squad, blueprint([step("a", requires_approval=True)]), gate_timeout_s=60)
        for seconds in (-3600, 61):
            clock.now += seconds
            assert await squad.sweep() == [waiting.id]
            ended = await squad.wait(waiting.id)
    assert ended.status == "failed"
