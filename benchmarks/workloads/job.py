"""The work that every engine is given, its clock, and the check that it was done.

Peers import this in their own environments, so it uses the standard library alone.
"""

import asyncio
import gc
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

LANE_STEPS = 6
RUN_STEPS = 5
ANSWER = "--answer"


class Shape(StrEnum):
    UNEVEN = "uneven"
    FAN_OUT = "fan-out"
    CHAIN = "chain"
    CHAT = "chat"
    RUNS = "runs"
    SLOW_RUNS = "slow-runs"
    GATE = "gate"
    LEADER = "leader"


class Job:
    """Steps are numbered from 0 in each run. The step behind a gate has the number `steps`."""

    def __init__(self, folder: str, seed: str, shape: str, size: str, setting: str, answer: str = "") -> None:
        self.folder, self.shape, self.setting = Path(folder), Shape(shape), setting
        self.answering = answer == ANSWER
        several = self.shape in (Shape.RUNS, Shape.SLOW_RUNS)
        self.runs, self.steps = (int(size), RUN_STEPS) if several else (1, int(size))
        self.pauses = [{Shape.SLOW_RUNS: 0.05, Shape.LEADER: 1.0}.get(self.shape, 0.0)] * (self.steps + 1)
        if self.shape is Shape.UNEVEN:
            draw = random.Random(int(seed))
            self.pauses = [0.05 * draw.lognormvariate(0, 0.8) for _ in range(self.steps)]
        self.calls: list[tuple[object, int]] = []
        self.seconds = self.peak_mb = 0.0

    @property
    def lanes(self) -> list[range]:
        """A run's steps. Those of a lane follow one another, and lanes run side by side."""
        length = {Shape.UNEVEN: LANE_STEPS, Shape.FAN_OUT: 1, Shape.LEADER: 1}.get(self.shape, self.steps)
        return [range(first, first + length) for first in range(0, self.steps, length)]

    def work(self, run: object, step: int) -> str:
        if self.pauses[step]:
            time.sleep(self.pauses[step])
        return self._deliver(run, step)

    async def async_work(self, run: object, step: int) -> str:
        if self.pauses[step]:
            await asyncio.sleep(self.pauses[step])
        return self._deliver(run, step)

    @contextmanager
    def timed(self) -> Iterator[None]:
        # For every engine alike. The collection that its imports have made due would fall in the job or not by chance.
        gc.collect()
        start = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        self.peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)

    def time_process(self, command: Sequence[str | Path]) -> None:
        with self.timed():
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def check_calls(self) -> None:
        steps = [self.steps] if self.answering else list(range(self.steps))
        once_each = len(set(self.calls)) == len(self.calls)
        require(
            once_each and sorted(step for _, step in self.calls) == sorted(steps * self.runs),
            f"{len(self.calls)} step bodies ran, where each of {len(steps) * self.runs} should run once",
        )

    def print_figures(self) -> None:
        steps = self.runs * self.steps
        disk = sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())
        figures = {
            "ms": 1000 * self.seconds,
            "ms_a_step": 1000 * self.seconds / steps,
            "kb_a_step": disk / 1024 / steps,
            "peak_mb": self.peak_mb,
        }
        if critical_path := max(sum(self.pauses[step] for step in lane) for lane in self.lanes):
            figures["over_path"] = self.seconds / critical_path
        print(json.dumps(figures))

    def _deliver(self, run: object, step: int) -> str:
        self.calls.append((run, step))
        return output_of(step)


def output_of(step: int) -> str:
    return f"Step {step}: ".ljust(1024, "x")


def require(condition: bool, fault: str) -> None:
    if not condition:
        raise SystemExit(f"The work was not done: {fault}.")


def job_from_arguments() -> Job:
    # Thousands of runs at once hold more files open than some systems allow by default.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < 10_000:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(10_000, hard) if hard > 0 else 10_000, hard))
    return Job(*sys.argv[1:])


def perform(engine: Callable[[Job], None]) -> None:
    """A probe's whole life. At a gate, it starts itself again to answer, and times that process."""
    job = job_from_arguments()
    engine(job)
    job.check_calls()
    if job.answering:
        return
    if job.shape is Shape.GATE:
        job.time_process([sys.executable, *sys.orig_argv[1:], ANSWER])
    job.print_figures()
