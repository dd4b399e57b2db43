"""Runs on a repository: `FOLDER ROUND CASE SIZE`. `_CASES` names the cases."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.workloads.job import require
from benchmarks.workloads.on_coding_cli import lay_out
from benchmarks.workloads.prompts import TimedServer
from squad_core import Squad
from tests.model_server import Request, calls
from tests.repositories import commit, git, repository, write
from tests.runs import blueprint, start, step

Figures = dict[str, float]
_WORKER = {"key": "worker", "bash_permission": "allow"}
_RUNS = 5


def _megabytes(folder: Path) -> float:
    return (
        int(subprocess.run(["du", "-sk", folder], capture_output=True, check=True).stdout.split()[0]) / 1024
    )


def _packed(folder: Path, files: int) -> Path:
    """As a clone would be."""
    git(project := lay_out(folder, files), "config", "gc.auto", "0")
    git(commit(project, {}), "gc", "--quiet")
    return project


async def writers(folder: Path, seconds: int) -> Figures:
    """Each changes its own line of one file."""
    project = repository(folder / "repository", {"f.txt": "".join(f"line {n}\n" for n in range(30))})

    def script(request: Request) -> object:
        line = request.text.rpartition("Your task\n\nDo s")[2].partition(".")[0]
        command = f"sleep {seconds} && sed -i 's/^line {line}$/changed/' f.txt"
        return "Done." if request.results else calls(("shell", {"command": command}))

    async def timed(*lines: int) -> float:
        plan, began = blueprint([step(f"s{each}", needs=[]) for each in lines], _WORKER), time.perf_counter()
        ended = await squad.wait(await start(squad, plan, project=project, evolve=False))
        spent = time.perf_counter() - began
        require(squad.project_diff(ended.id).count("+changed") == len(lines), "a change is missing")
        return spent

    with TimedServer(script) as server:
        os.environ.update(server.environment)
        async with Squad(folder / "data") as squad:
            await timed(1)
            return {"times": await timed(1, 11, 21) / await timed(1)}


async def later(folder: Path, files: int) -> Figures:
    """Between runs the operator commits one file and edits another. Each run changes a third."""
    project, edit = (
        _packed(folder, files),
        calls(("write_file", {"path": "new.py", "content": "1"})),
    )

    async def wait_ms(on: Path | None) -> float:
        began, asked = time.perf_counter(), len(server.times)
        plan = blueprint([step("a")], _WORKER)
        ended = await squad.wait(await start(squad, plan, project=on, evolve=False))
        require(ended.status == "completed" and bool(ended.patch) == bool(on), f"the run is {ended.status}")
        return 1000 * (server.times[asked] - began)

    with TimedServer(lambda request: "Done." if request.results else edit) as server:
        os.environ.update(server.environment)
        async with Squad(folder / "data") as squad:
            await wait_ms(project)
            before, added = _megabytes(folder / "data"), []
            for number in range(_RUNS):
                write(
                    commit(project, {"package0/module0.py": f"{number}"}),
                    {"package1/module50.py": f"{number}"},
                )
                added.append(await wait_ms(project) - await wait_ms(None))
    return {"ms": statistics.median(added), "mb": (_megabytes(folder / "data") - before) / _RUNS}


async def worktree(folder: Path, files: int) -> Figures:
    project, spent = _packed(folder, files), []
    for number in range(3):
        began = time.perf_counter()
        git(project, "worktree", "add", "--detach", folder / f"tree{number}")
        spent.append(time.perf_counter() - began)
    return {"ms": 1000 * statistics.median(spent), "mb": _megabytes(folder / "tree0")}


_CASES = {each.__name__: each for each in (writers, later, worktree)}

if __name__ == "__main__":
    folder, _, case, size = sys.argv[1:]
    print(json.dumps(asyncio.run(_CASES[case](Path(folder).resolve(), int(size)))))
