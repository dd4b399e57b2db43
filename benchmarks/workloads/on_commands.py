"""Times each command as a process of its own: `FOLDER ROUND RUNS STEPS`."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from urllib.request import urlopen

from benchmarks.areas.commands import COMMANDS
from benchmarks.environments import ROOT
from benchmarks.workloads import long_runs
from benchmarks.workloads.job import require
from benchmarks.workloads.on_coding_cli import lay_out
from benchmarks.workloads.on_console import fill
from squad_core import Squad
from squad_tui.cli.session import Code
from tests.model_server import ModelServer, calls

_FILES, _PITFALLS = 100, 1000


async def _stock(data: Path, project: Path, runs: int, steps: int) -> dict[str, Callable[[], str]]:
    """What the commands' capitals stand for. Some exist only once an earlier command has run."""
    async with Squad(data) as squad:
        await fill(squad, runs)
        run, board = await long_runs.gated(squad, steps), await long_runs.board(squad, steps)
        chat, edit = await long_runs.chat(squad, steps), await long_runs.edit(squad, steps, project)
    return {
        "RUN": lambda: run,
        "BOARD": lambda: board,
        "CHAT": lambda: chat,
        "EDIT": lambda: edit,
        "TOKEN": lambda: next(iter(squad.history(board).state.leases.values())).token,
        "PITFALL": lambda: squad.pitfalls.list()[0].id,
    }


def _write_inputs(pitfalls: int) -> None:
    os.symlink(ROOT / "examples/plugins/example", "example")
    steps = [{"id": name, "role": "worker", "task": "Work."} for name in "ab"]
    Path("short.json").write_text(json.dumps({"key": "short", "steps": steps}))
    Path("tasks.jsonl").write_text(json.dumps({"goal": "Work", "checks": [{"contains": "x"}]}))
    lessons = (
        {
            "role": "spare",
            "check": f"check {n}",
            "failure": f"Fault {n}",
            "goals": ["Work"],
            "confidence": 0.8,
        }
        for n in range(pitfalls)
    )
    Path("pitfalls.jsonl").write_text("\n".join(map(json.dumps, lessons)))


def _time(words: list[str], data: Path, variables: dict[str, str]) -> float:
    command = [str(Path(sys.executable).with_name("agent-squad")), "--data", str(data), *words]
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        if words[0] == "serve":
            answered = _first_answer(process)
        printed, _ = process.communicate()
    ended = answered if words[0] == "serve" else time.perf_counter()
    cites_nothing = words[:2] == ["runs", "citations"] and "cites nothing" in printed
    require(
        process.returncode in (Code.OK, Code.WAITING) or cites_nothing,
        f"{shlex.join(words)} exited with {process.returncode}: {printed[-2000:]}",
    )
    return 1000 * (ended - started)


def _first_answer(server: "subprocess.Popen[str]") -> float:
    assert server.stdout is not None
    try:
        with urlopen(f"{server.stdout.readline().split()[-1]}/v1/health"):
            return time.perf_counter()
    finally:
        server.terminate()


def main(folder: str, _round: str, runs: str, steps: str) -> None:
    data, project = Path(folder, "data").absolute(), lay_out(Path(folder).absolute(), _FILES)
    os.chdir(project)
    subprocess.run(["git", "-c", "user.name=b", "-c", "user.email=b", "commit", "-qm", "Start"], check=True)
    names = asyncio.run(_stock(data, project, int(runs), int(steps)))
    _write_inputs(min(int(runs), _PITFALLS))
    times = {}
    with ModelServer(lambda _: calls(("ping", {"word": "ready"}))) as model:
        for each in ("--help", "role list", *COMMANDS):
            words = [names[word]() if word in names else word for word in each.split()]
            if each == "exec admit":
                subprocess.run(["git", "add", "--update"], check=True)
            times[each] = _time(words, data, model.environment if each == "doctor" else {})
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
