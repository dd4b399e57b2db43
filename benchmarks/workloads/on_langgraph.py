"""The job on LangGraph, with every step synced to SQLite. The setting picks the API, and threads or asyncio."""

import asyncio
import operator
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send, interrupt

from benchmarks.workloads.job import Job, Shape, perform, require


def _append(said: list[str], writes: Sequence[list[str]]) -> list[str]:
    return [*said, *(text for write in writes for text in write)]


class Latest(TypedDict):
    """Earlier outputs stay in the checkpoints' history, so no step saves them again."""

    run: int
    step: int
    outputs: list[str]


class Gathered(TypedDict):
    run: int
    step: Annotated[int, lambda old, new: max(old, new)]
    outputs: Annotated[list[str], operator.add]


class Transcript(TypedDict):
    run: int
    step: int
    outputs: Annotated[list[str], DeltaChannel(_append)]


def as_graph(job: Job, saver: Any, asynchronous: bool) -> Any:
    def work(state: Any) -> Any:
        return {"step": state["step"] + 1, "outputs": [job.work(state["run"], state["step"])]}

    async def async_work(state: Any) -> Any:
        return {"step": state["step"] + 1, "outputs": [await job.async_work(state["run"], state["step"])]}

    def numbered(step: int) -> Any:
        async def node(state: Any) -> Any:
            return await async_work({**state, "step": step})

        return node

    def gate(state: Any) -> Any:
        interrupt("Approve?")
        return work(state)

    def route(state: Any) -> str:
        return "work" if state["step"] < job.steps else "gate" if job.shape is Shape.GATE else END

    async def async_route(state: Any) -> str:
        return route(state)

    states = {Shape.UNEVEN: Gathered, Shape.FAN_OUT: Gathered, Shape.CHAT: Transcript}
    graph = StateGraph(states.get(job.shape, Latest))
    if job.shape is Shape.UNEVEN:
        for lane in job.lanes:
            graph.add_sequence([(f"s{step}", numbered(step)) for step in lane]).add_edge(START, f"s{lane[0]}")
        return graph.compile(checkpointer=saver)
    graph.add_node("work", async_work if asynchronous else work)
    if job.shape is Shape.FAN_OUT:
        sends = [Send("work", {"run": 0, "step": step}) for step in range(job.steps)]
        graph.add_conditional_edges(START, lambda _: sends)
    else:
        # One node in a loop: a node for each step makes every checkpoint as large as the graph.
        graph.add_edge(START, "work").add_conditional_edges("work", async_route if asynchronous else route)
    if job.shape is Shape.GATE:
        graph.add_node("gate", gate)
    return graph.compile(checkpointer=saver)


def as_functions(job: Job, saver: Any, asynchronous: bool) -> Any:
    from langgraph.func import entrypoint, task

    @task
    def work(run: int, step: int) -> str:
        return job.work(run, step)

    @task
    async def async_work(run: int, step: int) -> str:
        return await job.async_work(run, step)

    def flow(state: dict[str, Any]) -> dict[str, int]:
        started = (work(state["run"], step) for step in range(job.steps))
        outputs = [each.result() for each in (list(started) if job.shape is Shape.FAN_OUT else started)]
        if job.shape is Shape.GATE:
            interrupt("Approve?")
            outputs.append(work(state["run"], job.steps).result())
        return {"step": len(outputs)}

    @task
    async def lane_task(run: int, steps: list[int]) -> list[str]:
        return [await async_work(run, step) for step in steps]

    async def async_flow(state: dict[str, Any]) -> dict[str, int]:
        run = state["run"]
        if job.shape is Shape.UNEVEN:
            lanes = await asyncio.gather(*(lane_task(run, list(lane)) for lane in job.lanes))
            return {"step": sum(map(len, lanes))}
        if job.shape is Shape.FAN_OUT:
            return {"step": len(await asyncio.gather(*(async_work(run, step) for step in range(job.steps))))}
        return {"step": len([await async_work(run, step) for step in range(job.steps)])}

    return entrypoint(checkpointer=saver)(async_flow if asynchronous else flow)


def _call(job: Job, run: int) -> dict[str, Any]:
    return {
        "input": Command(resume="yes") if job.answering else {"run": run, "step": 0, "outputs": []},
        "config": {"configurable": {"thread_id": str(run)}, "recursion_limit": job.steps + 10},
        "durability": "sync",
    }


def _in_threads(job: Job, build: Any, database: str) -> list[Any]:
    from langgraph.checkpoint.sqlite import SqliteSaver

    with SqliteSaver.from_conn_string(database) as saver, ThreadPoolExecutor(job.runs) as pool:
        saver.setup()
        app = build(job, saver, False)
        each = map if job.runs == 1 else pool.map
        with job.timed():
            return list(each(lambda run: app.invoke(**_call(job, run)), range(job.runs)))


async def _in_tasks(job: Job, build: Any, database: str) -> list[Any]:
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async with AsyncSqliteSaver.from_conn_string(database) as saver:
        await saver.setup()
        app = build(job, saver, True)
        with job.timed():
            return await asyncio.gather(*(app.ainvoke(**_call(job, run)) for run in range(job.runs)))


def run_all(job: Job) -> None:
    words, database = job.setting.split(), f"{job.folder}/checkpoints.sqlite"
    build = as_functions if "functional" in words else as_graph
    ends = (
        asyncio.run(_in_tasks(job, build, database))
        if "async" in words
        else _in_threads(job, build, database)
    )
    if job.shape is Shape.GATE and not job.answering:
        require("__interrupt__" in ends[0], "the run did not stop at its gate")
    else:
        require(all(end["step"] == job.steps + job.answering for end in ends), "a run ended early")


if __name__ == "__main__":
    perform(run_all)
