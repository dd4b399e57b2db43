"""The built-in agent's costs: `FOLDER ROUND client REQUESTS`, `… limit RUNS`, `… output MB` or `… pdf PAGES`."""

import asyncio
import json
import math
import os
import statistics
import sys
import threading
import time
from pathlib import Path

import httpx

from benchmarks.workloads.documents import Documents, long_workbook
from benchmarks.workloads.job import require
from benchmarks.workloads.seat import Seat
from squad_core import Squad
from squad_core.llm.client import Model
from squad_core.llm.messages import User
from squad_core.model.limits import MB, SHEET_TEXT_ROWS
from tests.documents.documents import pdf
from tests.model_server import ModelServer, Request, calls, error

Figures = dict[str, float]
_LIMIT, _WINDOW_S = 20, 30
_LINE = "The quarter's sales rose in each region, and costs fell."


async def client(_: Path, requests: int) -> Figures:
    """The two take turns, with the same body of 20 messages and 20 KB."""
    messages = [User.of("x" * 1024)] * 20
    ours, bare = [], []
    with ModelServer(lambda _: "Done.") as server:
        model = Model([server.settings().choose("")])
        async with httpx.AsyncClient(trust_env=False) as http:
            for _ in range(requests):
                started = time.perf_counter()
                reply = await model.ask(messages)
                between = time.perf_counter()
                response = await http.post(f"{server.url}/chat/completions", json=server.requests[-1].body)
                bare.append(1000 * (time.perf_counter() - between))
                ours.append(1000 * (between - started))
                require(reply.text == "Done." and "Done." in response.text, "a reply was lost")
    return {"added_ms": statistics.median(ours) - statistics.median(bare), "bare_ms": statistics.median(bare)}


async def rate_limit(folder: Path, runs: int) -> Figures:
    """Each run makes three calls. The server takes 20 in any 30 s, and does not say when to try again."""
    served: list[float] = []
    lock = threading.Lock()

    def limited(request: Request) -> object:
        with lock:
            if sum(each > time.monotonic() - _WINDOW_S for each in served) >= _LIMIT:
                return error(429)
            served.append(time.monotonic())
        return (
            "Done." if len(request.results) == 2 else calls(("list_files", {"offset": len(request.results)}))
        )

    with ModelServer(limited) as server:
        os.environ.update(server.environment)
        async with Squad(folder) as squad:
            squad.add_role({"key": "agent"})
            started = [await squad.start("Look around", entry="direct") for _ in range(runs)]
            require(
                {(await squad.wait(each)).status for each in started} == {"completed"},
                "a run did not complete",
            )
    needed = (math.ceil(len(served) / _LIMIT) - 1) * _WINDOW_S
    return {"times": (served[-1] - served[0]) / needed, "refused": len(server.requests) - len(served)}


async def output(folder: Path, megabytes: int) -> Figures:
    command = f'yes "{_LINE}" | head -c {megabytes * MB}; echo The end'
    return await _in_console(folder, [calls(("shell", {"command": command}))], [], "The end")


async def pages(folder: Path, count: int) -> Figures:
    return await _material(folder / "book.pdf", pdf([f"{_LINE}\n" * 60] * count), f"page {count}")


async def slides(folder: Path, count: int) -> Figures:
    return await _material(folder / "talk.pptx", Documents().deck(count), f"page {count}")


async def rows(folder: Path, count: int) -> Figures:
    return await _material(
        folder / "orders.xlsx", long_workbook(count), f"{count - SHEET_TEXT_ROWS:,} rows before"
    )


async def _material(file: Path, data: bytes, ending: str) -> Figures:
    file.write_bytes(data)
    tools = [("read_file", {"path": f"materials/{file.name}"}), ("search_files", {"pattern": ending})]
    return await _in_console(file.parent, [calls(each) for each in tools], [str(file)], ending)


async def _in_console(folder: Path, script: list[object], materials: list[str], proof: str) -> Figures:
    role = {"key": "agent", "bash_permission": "allow"}
    plan = {"key": "job", "roles": [role], "steps": [{"id": "a", "role": "agent", "task": "Read it all."}]}
    async with Squad(folder / "data") as squad:
        squad.add_blueprint(plan)
    program = [sys.executable, "-m", "benchmarks.workloads.stalls", str(folder), *materials]
    with ModelServer([*script, "All was read."]) as server, Seat(program, server.environment) as seat:
        seat.sees("All was read")
        while seat.process.poll() is None:
            seat.watch(0.1)
    require(squad.runs()[0].status == "completed", "the run did not complete")
    require(proof in server.requests[-1].results[-1], "the tool did not reach the end")
    largest = max(int(each.headers["Content-Length"]) for each in server.requests)
    return {**json.loads((folder / "stalls.json").read_text()), "request_kb": largest / 1024}


if __name__ == "__main__":
    folder, _, case, size = sys.argv[1:]
    work = {
        "client": client,
        "limit": rate_limit,
        "output": output,
        "pdf": pages,
        "pptx": slides,
        "xlsx": rows,
    }[case]
    print(json.dumps(asyncio.run(work(Path(folder), int(size)))))
