"""The console as an operator meets it: from a key or a start to the paint that shows the result."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import JsonValue

from benchmarks.workloads.job import output_of, require
from benchmarks.workloads.seat import Seat
from squad_core.backends.contract import Assignment
from squad_core.model.entries import StepStarted
from squad_core.squad import Squad

Figures = dict[str, float]
_SELECTED = r"48;2;42;52;82[0-9;]*m[^\x1b]*"
"""Text on the dark theme's color of selection."""
_KEYS, _MOVES, _STREAM_S = 200, 30, 60
_A_RUN = 5
_RESUME = {"en": "resume", "zh": "继续"}


def console_on(squad: Squad, *run: str, language: str = "en") -> Seat:
    command = [Path(sys.executable).with_name("agent-squad"), "--data", squad.data, *run]
    return Seat(command, {"AGENT_SQUAD_LANG": language})


def step_of(number: int, **more: object) -> dict[str, object]:
    return {"id": f"step-{number}", "role": "worker", "task": f"Part {number:05}", **more}


async def start_job(squad: Squad, goal: str, steps: list[dict[str, object]], **options: JsonValue) -> str:
    return await squad.start(
        goal, task_key="", blueprint={"key": "job", "steps": steps}, materials=(), project=None, **options
    )


def _script(squad: Squad, **reply: object) -> None:
    squad.add_role({"key": "worker", "backend": "scripted", "replies": [{"output": output_of(0), **reply}]})


async def fill(squad: Squad, runs: int) -> None:
    """One real run, and older ones with its journal and summary."""
    _script(squad)
    source = Path((await squad.wait(await start_job(squad, "Small job", [step_of(1), step_of(2)]))).folder)
    summary = (source / "workspace.json").read_text()
    for number in range(runs - 1):
        (folder := source.with_name(f"20200101-000000-{number:06}")).mkdir()
        os.link(source / "journal.jsonl", folder / "journal.jsonl")
        (folder / "workspace.json").write_text(summary.replace(source.name, folder.name))


async def start(squad: Squad, runs: int) -> Figures:
    await fill(squad, runs)
    with console_on(squad) as seat:
        seat.sees("Part 00002")
    with console_on(squad) as seat:
        return {"ms": seat.sees("Small job"), "panes_ms": seat.sees("Part 00002")}


async def idle(squad: Squad, runs: int) -> Figures:
    await fill(squad, runs)
    await squad.wait(await start_job(squad, "Gated", [step_of(1, requires_approval=True)]))
    with console_on(squad) as seat:
        seat.sees("esc later")
        return seat.idle_figures()


async def keys(squad: Squad, steps: int) -> Figures:
    """The steps stream in the console's own process."""
    _script(squad, output="word " * 100 * _STREAM_S, delay_s=_STREAM_S)
    return await _keys_while_streaming(squad, steps)


async def model_keys(squad: Squad, steps: int, kind: str) -> Figures:
    """Each step is the built-in agent, whose provider sends 50 pieces a second from another process."""
    squad.add_role({"key": "worker"})
    with _provider(squad, kind, str(_STREAM_S)):
        return await _keys_while_streaming(squad, steps)


@contextmanager
def _provider(squad: Squad, kind: str, seconds: str) -> Iterator[None]:
    program = [sys.executable, "-m", "benchmarks.workloads.streaming_provider", kind, seconds]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as provider:
        squad.save_setting(("providers", kind), json.loads(provider.stdout.readline()))
        yield


async def _start_paused(squad: Squad, goal: str, steps: list[dict[str, object]], **options: JsonValue) -> str:
    """For the console to resume, and so to drive."""
    run_id = await start_job(squad, goal, steps, **options)
    await squad.pause(run_id, now=True)
    await squad.wait(run_id)
    return run_id


async def _cancel_all(squad: Squad, seat: Seat) -> None:
    """A console whose terminal closes would drive its runs on in the background."""
    cancels = (squad.cancel(run.id) for run in squad.runs() if not run.status.ended)
    await asyncio.gather(*cancels, asyncio.to_thread(seat.watch, 1))


async def _keys_while_streaming(squad: Squad, steps: int) -> Figures:
    parts = [step_of(number, needs=[]) for number in range(steps)]
    run_id = await _start_paused(squad, "Streams", parts, max_parallel=steps, max_steps=steps + 1)
    times = []
    with console_on(squad) as seat:
        seat.sees("p resume")
        seat.type("p")
        seat.sees("word word")
        seat.type("2gj")
        seat.watch(1)
        for number in range(_KEYS):
            seat.type("kj"[number % 2])
            times.append(seat.sees(f"{_SELECTED}Part {number % 2:05}", styled=True))
            seat.watch(0.05 + number % 7 / 200)
        require(len(squad.history(run_id).state.steps.running) == steps, "some steps were not streaming")
        await _cancel_all(squad, seat)
    return {"ms": statistics.quantiles(times, n=100)[98], "median_ms": statistics.median(times)}


async def silent(squad: Squad, runs: int, language: str) -> Figures:
    """The step is the console's own, and logs nothing after its first words."""
    await fill(squad, runs)
    squad.add_role({"key": "worker"})
    with _provider(squad, "deepseek", "silent"):
        await _start_paused(squad, "Silent", [step_of(1)])
        with console_on(squad, language=language) as seat:
            seat.sees(f"p {_RESUME[language]}")
            seat.type("p")
            seat.sees("word")
            # The toast about the resume has gone by the time that this is measured.
            seat.watch(3)
            figures = seat.idle_figures()
            seat.type("b")
            figures["fleet_cpu"] = seat.idle_figures()["cpu"]
            await _cancel_all(squad, seat)
    return figures


async def fleet_keys(squad: Squad, agents: int, language: str) -> Figures:
    """The agents stream in the console's own process, five to a run. Each key moves to an agent of another run."""
    squad.add_role({"key": "worker"})
    times = []
    with _provider(squad, "deepseek", str(_STREAM_S + 30)):
        for first in range(0, agents, _A_RUN):
            parts = [step_of(number, needs=[]) for number in range(first, first + _A_RUN)]
            await _start_paused(squad, f"Streams {first}", parts, max_parallel=_A_RUN)
        with console_on(squad, language=language) as seat:
            seat.sees(f"p {_RESUME[language]}")
            seat.type("*p")
            while len([each for each in squad.fleet().agents if each.said]) < agents:
                require(time.perf_counter() < seat.since + 30, "some agents never began to stream")
                seat.watch(0.5)
            seat.type("b")
            seat.sees("word word")
            seat.type("j" * _A_RUN)
            seat.watch(1)
            # The newest run is listed first.
            above, below = agents - 1, agents - 2 * _A_RUN
            for number in range(_KEYS):
                seat.type("kj"[number % 2])
                times.append(seat.sees(f"{_SELECTED}Part {(above, below)[number % 2]:05}", styled=True))
                seat.watch(0.05 + number % 7 / 200)
            working = [each for each in squad.fleet().agents if each.status == "working"]
            require(len(working) == agents, "some agents were not streaming")
            await _cancel_all(squad, seat)
    return {"ms": statistics.quantiles(times, n=100)[98], "median_ms": statistics.median(times)}


async def gate(squad: Squad, times: int) -> Figures:
    await fill(squad, 1)
    go, shown, answered = asyncio.Event(), [], []

    async def opener(_: Assignment) -> str:
        await go.wait()
        return "Ready."

    squad.add_role({"key": "opener"}, opener)
    with console_on(squad) as seat:
        seat.sees("Part 00002")
        for _ in range(times):
            go.clear()
            run_id = await start_job(
                squad, "Gated", [step_of(1, role="opener"), step_of(2, requires_approval=True)]
            )
            await asyncio.to_thread(seat.watch, 1)
            seat.type("")
            go.set()
            shown.append(await asyncio.to_thread(seat.sees, "needs you"))
            await squad.wait(run_id)
            for key in ("a", "\x1b[B"):
                seat.type(key)
                seat.watch(0.7)
            pressed = time.time()
            seat.type("\r")
            seat.watch(1)
            began = [
                record.ts
                for record in squad.history(run_id).records
                if any(isinstance(each, StepStarted) and each.step == "step-2" for each in record.entries)
            ]
            require(len(began) == 1, "the answer did not start the step")
            answered.append(1000 * (began[0] - pressed))
    return {"shown_ms": statistics.median(shown), "answer_ms": statistics.median(answered)}


async def first_gate(squad: Squad, times: int) -> Figures:
    """No run has an owner, so the console's watcher is at its slower pace."""
    await fill(squad, 1)
    shown = []
    with console_on(squad) as seat:
        seat.sees("Part 00002")
        for number in range(times):
            await asyncio.to_thread(seat.watch, 0.5 + number / 100)
            seat.type("")
            run_id = await start_job(squad, "Gated", [step_of(1, requires_approval=True)])
            shown.append(await asyncio.to_thread(seat.sees, "needs you"))
            await squad.cancel(run_id)
    return {"ms": statistics.median(shown)}


async def steps(squad: Squad, size: int) -> Figures:
    _script(squad)
    parts = [step_of(number) for number in range(1, size + 1)]
    await squad.wait(await start_job(squad, "Long job", parts, max_steps=size + 1))
    return await _open_and_replay(squad, f"Part {size:05}")


async def chat(squad: Squad, size: int) -> Figures:
    roles = ("first", "second", "third")
    for role in roles:
        squad.add_role({"key": role, "backend": "scripted", "replies": [{"output": "A fair point."}]})
    parts = [step_of(number, role=role) for number, role in enumerate(roles)]
    await squad.wait(
        await start_job(squad, "Long talk", parts, topology="group_chat", max_turns=size, max_steps=size + 9)
    )
    require(squad.history(squad.run_ids()[0]).state.chat_turns == size, "the chat ended early")
    return await _open_and_replay(squad, "A fair point")


async def _open_and_replay(squad: Squad, awaited: str) -> Figures:
    """A move has been painted when the graph's count or cursor has followed the banner."""
    await fill(squad, 1)
    with console_on(squad) as seat:
        seat.sees("Part 00002")
        seat.watch(1)
        seat.type("j")
        opened, moves = seat.sees(awaited), []
        seat.watch(1)
        seat.type("{")
        seat.sees("THE PAST")
        seat.watch(1)
        for _ in range(_MOVES):
            seat.type("[")
            moves.append(seat.sees(r"(?s)\A(?=.*THE PAST)(?=.*Graph)"))
            seat.watch(0.3)
    return {"open_ms": opened, "move_ms": statistics.median(moves)}


async def main(folder: str, _round: str, case: str, size: str, *more: str) -> None:
    cases = start, idle, silent, keys, model_keys, fleet_keys, gate, first_gate, steps, chat
    async with Squad(folder) as squad:
        print(json.dumps(await {each.__name__: each for each in cases}[case](squad, int(size), *more)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
