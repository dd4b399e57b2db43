"""A fan-out of waiting steps, on a real Temporal server and real worker processes."""

import asyncio
import json
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from squad_core import Squad
from tests.runs import blueprint, run, scripted, step
from tests.temporal.cluster import Server, Worker, configure

STEPS, WAIT_S, SLOTS = 48, 2, 4


async def fan_out(squad: Squad, count: int, wait_s: float) -> float:
    steps = [step(f"s{number}", needs=[]) for number in range(count)]
    started = time.perf_counter()
    done = await run(
        squad, blueprint(steps, scripted("worker", {"output": "done", "delay_s": wait_s})), max_parallel=count
    )
    if done.status != "completed":
        raise SystemExit(f"The run is {done.status}: {done.reason}")
    return (time.perf_counter() - started) * 1000


async def main(folder: Path, count: int) -> None:
    with Server() as server, ExitStack() as processes:
        homes, workers = [folder / f"worker-{number}" for number in range(count)], []
        for home in homes:
            configure(home, server.address)
            workers.append(Worker(home, "--slots", str(SLOTS)))
            processes.callback(workers[-1].kill)
        for worker in workers:
            worker.ready()
        configure(folder / "coordinator", server.address)
        async with Squad(folder / "coordinator") as squad:
            # Each process imports its backend, and the server makes its queue, on first use.
            await fan_out(squad, count * SLOTS, 0.5)
            ms = await fan_out(squad, STEPS, WAIT_S)
        if sum(worker.started for worker in workers) != count * SLOTS + STEPS:
            raise SystemExit("Each step should run once.")
    print(json.dumps({"ms": ms}))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[3])))
