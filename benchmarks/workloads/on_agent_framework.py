"""The job on Microsoft's Agent Framework, with checkpoints in files. It never syncs them."""

import asyncio
from itertools import pairwise
from typing import Any

from agent_framework import (
    Executor,
    FileCheckpointStorage,
    WorkflowBuilder,
    WorkflowContext,
    handler,
    response_handler,
)

from benchmarks.workloads.job import Job, Shape, perform, require

Message = dict[str, Any]


class Worker(Executor):
    def __init__(self, name: str, job: Job, step: int | None = None) -> None:
        super().__init__(name)
        self.job, self.step = job, step

    @handler
    async def work(self, message: Message, context: WorkflowContext[Message]) -> None:
        step = message["step"] if self.step is None else self.step
        kept = message["outputs"] if self.job.shape is Shape.CHAT else []
        outputs = [*kept, await self.job.async_work(message["run"], step)]
        await context.send_message({"run": message["run"], "step": step + 1, "outputs": outputs})


class Split(Executor):
    @handler
    async def split(self, message: Message, context: WorkflowContext[Message]) -> None:
        await context.send_message(message)


class Join(Executor):
    @handler
    async def join(self, messages: list[Message], context: WorkflowContext[None, int]) -> None:
        await context.yield_output(max(message["step"] for message in messages))


class Finish(Executor):
    def __init__(self, job: Job) -> None:
        super().__init__("finish")
        self.job = job

    @handler
    async def finish(self, message: Message, context: WorkflowContext[None, int]) -> None:
        if self.job.shape is Shape.GATE:
            await context.request_info("Approve?", str, request_id="gate")
        else:
            await context.yield_output(message["step"])

    @response_handler
    async def approved(self, question: str, answer: str, context: WorkflowContext[None, int]) -> None:
        await self.job.async_work(0, self.job.steps)
        await context.yield_output(self.job.steps)


def build(job: Job, storage: Any) -> Any:
    def starting_at(first: Any) -> Any:
        return WorkflowBuilder(job.steps + 10, "job", start_executor=first, checkpoint_storage=storage)

    if len(job.lanes) > 1:
        split, lanes = Split("split"), [[Worker(f"s{n}", job, n) for n in lane] for lane in job.lanes]
        graph = starting_at(split).add_fan_out_edges(split, [lane[0] for lane in lanes])
        for lane in lanes:
            for earlier, later in pairwise(lane):
                graph.add_edge(earlier, later)
        return graph.add_fan_in_edges([lane[-1] for lane in lanes], Join("join")).build()
    # Two executors in a loop: an executor for each step makes every superstep visit them all.
    pair = [Worker("even", job), Worker("odd", job)]
    graph = starting_at(pair[0])
    for earlier, later in (pair, pair[::-1]):
        graph.add_edge(earlier, later, condition=lambda message: message["step"] < job.steps)
    last = pair[(job.steps - 1) % 2]
    return graph.add_edge(last, Finish(job), condition=lambda message: message["step"] == job.steps).build()


async def run_all(job: Job) -> None:
    stores = [FileCheckpointStorage(job.folder / str(run)) for run in range(job.runs)]
    flows = [build(job, store) for store in stores]
    # Noting the last checkpoint's id spares the answering process a scan of all the checkpoints.
    note = job.folder / "checkpoint"
    with job.timed():
        if job.answering:
            ends = [await flows[0].run(checkpoint_id=note.read_text(), responses={"gate": "yes"})]
        else:
            starts = (flow.run({"run": run, "step": 0, "outputs": []}) for run, flow in enumerate(flows))
            ends = await asyncio.gather(*starts)
    if job.shape is Shape.GATE and not job.answering:
        note.write_text((await stores[0].get_latest(workflow_name="job")).checkpoint_id)
    else:
        require(all(end.get_outputs() == [job.steps] for end in ends), "a run ended early")


if __name__ == "__main__":
    perform(lambda job: asyncio.run(run_all(job)))
