"""The built-in agent's requests and tools: `FOLDER ROUND CASE SIZE`. `_CASES` names the cases."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.workloads.job import require
from benchmarks.workloads.on_coding_cli import lay_out
from benchmarks.workloads.prompts import TimedServer, cached_bytes
from squad_core import Squad
from tests.model_server import HANG, Request, calls, delta, stream
from tests.repositories import write
from tests.runs import blueprint, start, step, until

Figures = dict[str, float]
_ROLES = {
    "researcher": "Finds the facts in the materials.",
    "analyst": "Works out what the figures mean.",
    "writer": "Writes the report for the board.",
    "editor": "Checks each claim, and tightens the prose.",
}
_PATTERNS = [f"value_59 = {59 * number}$" for number in range(1, 6)]
"""Each matches one line of one file."""
_CLASSES = [
    "[a-z]+.[5][9].{3}" + "".join(f"[{digit}]" for digit in str(59 * number)) + "$" for number in range(1, 6)
]
"""They match the same lines, and have no plain text."""


async def _run(folder: Path, server: TimedServer, plan: dict[str, object], **options: object) -> None:
    os.environ.update(server.environment)
    async with Squad(folder / "data") as squad:
        ended = await squad.wait(
            await start(squad, plan, "Report on this year's sales to the board.", **options)
        )
    require(ended.status == "completed", f"the run is {ended.status}: {ended.reason}")


def _team(size: int) -> list[dict[str, str]]:
    return [{"key": key, "description": description} for key, description in _ROLES.items()][:size]


async def chat(folder: Path, speakers: int) -> Figures:
    team = _team(speakers)
    plan = blueprint([step(each["key"], each["key"]) for each in team], *team, topology="group_chat")
    with TimedServer(lambda _: "Sales rose." + " [close]" * (len(server.requests) >= speakers)) as server:
        await _run(folder, server, plan)
    return {"kb": len(server.prompts[0]) / 1000}


async def report(folder: Path, reads: int) -> Figures:
    """Four roles in turn. Each call reads a material of 4 KB that no other call reads."""
    names = [f"region-{number}.md" for number in range(len(_ROLES) * reads)]
    write(
        folder / "notes",
        {name: f"Sales in {name} rose again, while its costs fell.\n" * 75 for name in names},
    )
    unread = iter(names)

    def script(request: Request) -> object:
        if len(request.results) == reads:
            return "Sales rose in each region. " * 40
        return calls(("read_file", {"path": f"materials/{next(unread)}"}))

    with TimedServer(script) as server:
        plan = blueprint([step(key, key) for key in _ROLES], *_team(len(_ROLES)), topology="sequential")
        await _run(folder, server, plan, materials=[folder / "notes"])
    require(f"{names[-1]} rose" in server.requests[-1].results[-1], "a material was not read")
    prompts = server.prompts
    return {"uncached": 100 * (1 - cached_bytes(prompts) / sum(map(len, prompts)))}


async def reads(folder: Path, count: int) -> Figures:
    slow = {"command": [sys.executable, str(Path(__file__).with_name("slow_reader.py"))], "allow": ["*"]}
    wanted = calls(*(("slow__fetch", {"page": page}) for page in range(count)))
    with TimedServer(lambda request: "Read." if request.results else wanted) as server:
        await _run(
            folder, server, blueprint([step("read")], {"key": "worker", "mcp_servers": {"slow": slow}})
        )
    require(server.requests[-1].results == [f"Page {page}." for page in range(count)], "a page was not read")
    return {"ms": server.gap_ms}


async def search(folder: Path, files: int, patterns: list[str] = _PATTERNS) -> Figures:
    script = iter([*(calls(("search_files", {"pattern": each})) for each in patterns), "Found."])
    plan = blueprint([step("find")], {"key": "worker", "tool_profile": "read"})
    with TimedServer(lambda _: next(script)) as server:
        await _run(folder, server, plan, project=lay_out(folder, files), entry="direct")
    found = server.requests[-1].results
    require(all(f"module{number}.py" in each for number, each in enumerate(found, 1)), "a line was not found")
    return {"ms": server.gap_ms}


async def grep(folder: Path, files: int, patterns: list[str] = _PATTERNS) -> Figures:
    project, spent = lay_out(folder, files), []
    for pattern in patterns:
        began = time.perf_counter()
        subprocess.run(["git", "grep", "-nE", pattern], cwd=project, stdout=subprocess.DEVNULL, check=True)
        spent.append(time.perf_counter() - began)
    return {"ms": 1000 * statistics.median(spent)}


async def steer(folder: Path, times: int) -> Figures:
    """Each message cuts off a reply that would never end."""
    endless, spent = stream(delta(content="Let me think. "), HANG), []
    with TimedServer(lambda _: endless if len(server.requests) <= times else "Done.") as server:
        os.environ.update(server.environment)
        async with Squad(folder / "data") as squad:
            run = await start(squad, blueprint([step("think")], {"key": "worker"}))
            await until(lambda: server.requests)
            for number in range(1, times + 1):
                await asyncio.sleep(0.2)
                began = time.perf_counter()
                await squad.steer(run, f"Correction {number}.", step="think", now=True)
                await until(lambda number=number: len(server.requests) > number)
                spent.append(server.times[number] - began)
                require(
                    f"Correction {number}." in server.requests[number].text, "a message was not delivered"
                )
            require((await squad.wait(run)).status == "completed", "the run did not complete")
    return {"ms": 1000 * statistics.median(spent)}


_CASES = {each.__name__: each for each in (chat, report, reads, search, grep, steer)}
_CASES |= {f"{each.__name__}-classes": partial(each, patterns=_CLASSES) for each in (search, grep)}

if __name__ == "__main__":
    folder, _, case, size = sys.argv[1:]
    print(json.dumps(asyncio.run(_CASES[case](Path(folder).resolve(), int(size)))))
