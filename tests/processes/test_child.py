import asyncio
import os
import subprocess
import sys

import pytest

from squad_core.processes import child

FAMILY = "sleep 60 & echo $$ $! > ids.tmp; mv ids.tmp ids; "
ENGINE = """
import asyncio, os, sys
from pathlib import Path
from squad_core.processes import child
asyncio.run(child.run(["sh", "-c", sys.argv[1]], folder=Path.cwd(), environment=os.environ,
                      lock=Path("lock"), stdout=len, stderr=len))
"""


def run(folder, script, *arguments, stdout=len):
    command = ["sh", "-c", script, *arguments]
    return child.run(
        command, folder=folder, environment=os.environ, lock=folder / "lock", stdout=stdout, stderr=len
    )


async def family(folder):
    async with asyncio.timeout(30):
        while not (folder / "ids").exists():
            await asyncio.sleep(0.01)
    return (folder / "ids").read_text().split()


def living(ids):
    states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(ids)], capture_output=True, text=True).stdout
    return [each for each in states.split() if not each.startswith("Z")]


async def test_arguments_stay_text_and_the_exit_code_returns(tmp_path):
    printed = []
    assert await run(tmp_path, 'cat; printf %s "$0"; exit 7', "$(id) `id` *", stdout=printed.append) == 7
    assert b"".join(printed) == b"$(id) `id` *"


async def test_stragglers_end_when_the_leader_exits(tmp_path):
    assert await run(tmp_path, FAMILY) == 0
    assert not living(await family(tmp_path))


async def test_cancel_asks_first_and_ends_the_whole_group(tmp_path):
    task = asyncio.create_task(run(tmp_path, f"trap 'touch asked; exit' TERM; {FAMILY} wait"))
    ids = await family(tmp_path)
    assert len(living(ids)) == 2
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not living(ids)
    assert (tmp_path / "asked").exists()


async def test_after_kill_9_of_the_engine_a_new_start_waits_until_even_a_stubborn_group_is_dead(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", ENGINE, f"trap '' TERM; {FAMILY} wait"], cwd=tmp_path
    ) as engine:
        try:
            ids = await family(tmp_path)
        finally:
            engine.kill()
    seen = []
    await run(tmp_path, f"ps -o stat= -p {','.join(ids)} | grep -vc Z", stdout=seen.append)
    assert b"".join(seen) == b"0\n"


async def test_a_sink_that_fails_ends_the_program(tmp_path):
    def full(piece):
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        await run(tmp_path, f"{FAMILY} echo x; wait", stdout=full)
    assert not living(await family(tmp_path))


async def test_no_descriptor_is_left_open(tmp_path):
    await run(tmp_path, "true")
    before = len(os.listdir("/dev/fd"))
    await run(tmp_path, "echo x")
    assert len(os.listdir("/dev/fd")) <= before
