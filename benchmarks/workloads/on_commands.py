"""Times each command as a process of its own: `FOLDER ROUND RUNS STEPS`."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.areas.commands import COMMANDS
from benchmarks.environments import ROOT
from benchmarks.workloads.job import require
from benchmarks.workloads.on_console import fill
from squad_core import Squad
from squad_tui.cli.session import Code


async def _stock(data: Path, runs: int, steps: int) -> str:
    """Returns the long run, which waits before its last step."""
    async with Squad(data) as squad:
        await fill(squad, runs)
        listed = [
            {"id": f"s{n}", "role": "worker", "task": "Work.", "requires_approval": n == steps - 1}
            for n in range(steps)
        ]
        Path("short.json").write_text(json.dumps({"key": "short", "steps": listed[:2]}))
        plan = {"key": "long", "steps": listed}
        run = await squad.wait(await squad.start("Long job", blueprint=plan, max_steps=steps + 9))
        require(len(run.pending) == 1, f"the long run is {run.status}, with no gate")
        return run.id


def _time(words: list[str]) -> float:
    # An installed program has its bytecode, so one in a checkout may keep its own.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [str(Path(sys.executable).with_name("agent-squad")), "--data", "data", *words]
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    require(
        done.returncode in (Code.OK, Code.WAITING),
        f"{shlex.join(words)} exited with {done.returncode}: {done.stderr}",
    )
    return 1000 * (time.perf_counter() - started)


def main(folder: str, _round: str, runs: str, steps: str) -> None:
    os.chdir(folder)
    os.symlink(ROOT / "examples/plugins/example", "example")
    run_id = asyncio.run(_stock(Path("data"), int(runs), int(steps)))
    _time(["--help"])
    _time(["role", "list"])
    print(json.dumps({each: _time(each.replace("RUN", run_id).split()) for each in COMMANDS}))


if __name__ == "__main__":
    main(*sys.argv[1:])
