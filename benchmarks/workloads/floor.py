"""The job with no engine: only the files of a run, and the syncs that make them last."""

import asyncio
import hashlib
import json
import os
import time

from benchmarks.workloads.job import Job, Shape, perform

STEP_EVENTS = ("ready", "started", "delivered", "succeeded")
SMALL_VIEWS = ("context/goal.md", "context/index.json", "template.md", "squad.json", "blackboard.json")
BRIEF_BYTES = 800
RECENT_TURNS = 8


class RunFiles:
    def __init__(self, job: Job, number: int) -> None:
        self.job, self.number, self.path = job, number, f"{job.folder}/{number}"
        self.outputs: dict[int, str] = {}
        self.events: list[dict[str, object]] = []
        self.syncing: asyncio.Task[None] | None = None
        for folder in ("tasks", "context"):
            os.makedirs(f"{self.path}/{folder}", exist_ok=True)
        self.journal = os.open(f"{self.path}/journal.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    async def run(self) -> None:
        if self.job.answering:
            with open(f"{self.path}/journal.jsonl") as journal:
                records = [json.loads(line) for line in journal]
            self.outputs = {each["step"]: each["output"] for each in records if "step" in each}
            await self._record({"decision": "approve"})
            await self._lane(range(self.job.steps, self.job.steps + 1))
        else:
            await self._record({"steps": list(range(self.job.steps))})
            _sync_folder(self.path)
            _sync_folder(str(self.job.folder))
            await asyncio.gather(*map(self._lane, self.job.lanes))
        self._write_views()
        os.close(self.journal)

    async def _lane(self, lane: range) -> None:
        seen = RECENT_TURNS if self.job.shape is Shape.CHAT else 1
        for step in lane:
            folder = f"{self.path}/tasks/{step}"
            inputs = [self.outputs[each] for each in range(max(lane[0], step - seen), step)]
            os.mkdir(folder)
            _write(f"{folder}/TASK.md", "\n".join(["t" * BRIEF_BYTES, *inputs]))
            _write(f"{folder}/AGENTS.md", "a" * 175)
            output = self.outputs[step] = await self.job.async_work(self.number, step)
            _write(f"{folder}/output.md", output)
            _write(f"{folder}/execution.log", "l" * 125)
            self.events += [{"ts": time.time(), "type": kind, "step": step} for kind in STEP_EVENTS]
            await self._record({"step": step, "output": output})

    async def _record(self, record: dict[str, object]) -> None:
        """Lines that are ready together share one sync."""
        os.write(self.journal, f"{json.dumps(record)}\n".encode())
        self.syncing = self.syncing or asyncio.create_task(self._sync())
        await self.syncing

    async def _sync(self) -> None:
        self.syncing = None
        _sync_data(self.journal)

    def _write_views(self) -> None:
        with open(f"{self.path}/events.jsonl", "a") as events:
            events.writelines(f"{json.dumps(event)}\n" for event in self.events)
        hashes = {step: hashlib.sha256(text.encode()).hexdigest() for step, text in self.outputs.items()}
        ends = self.outputs if self.job.shape is Shape.CHAT else [lane[-1] for lane in self.job.lanes]
        views = {
            **dict.fromkeys((*SMALL_VIEWS, "usage.json", "workspace.json"), "v" * 200),
            "workflow.json": json.dumps([{"id": step, "status": "succeeded"} for step in self.outputs]),
            "output.md": "\n".join(self.outputs[step] for step in ends),
            "manifest.json": json.dumps(hashes),
        }
        if self.job.shape is Shape.CHAT:
            views["transcript.md"] = views["output.md"]
        for name, text in views.items():
            _write(f"{self.path}/{name}.tmp", text)
            os.replace(f"{self.path}/{name}.tmp", f"{self.path}/{name}")


_sync_data = os.fdatasync if hasattr(os, "fdatasync") else os.fsync


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())


def _sync_folder(path: str) -> None:
    folder = os.open(path, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


async def run_all(job: Job) -> None:
    with job.timed():
        await asyncio.gather(*(RunFiles(job, number).run() for number in range(job.runs)))


if __name__ == "__main__":
    perform(lambda job: asyncio.run(run_all(job)))
