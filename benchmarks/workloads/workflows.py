"""Runs 20 prompts on the stub: as a workflow, from its compiled blueprint, or from one written out."""

import asyncio
import json
import sys
import time
from pathlib import Path

from benchmarks.workloads.job import require
from squad_core.squad import Squad

_IDS = [f"s{number}" for number in range(20)]
_RUNS = 30
_TASK = "Do the next part."


async def main(data: Path, way: str) -> None:
    async with Squad(data) as squad:
        if way == "written":
            written = [{"id": each, "role": "worker", "task": _TASK} for each in _IDS]
            squad.add_blueprint({"key": "job", "roles": [{"key": "worker"}], "steps": written})
        else:
            file = data / "workflows.d" / "job.json" if way == "key" else data / "job.json"
            file.parent.mkdir(exist_ok=True)
            prompts = [{"id": each, "kind": "prompt", "prompt": _TASK} for each in _IDS]
            file.write_text(json.dumps({"key": "job", "steps": prompts}))
            if way == "compiled":
                squad.add_blueprint(squad.compile_workflow(squad.workflows.read(file)))

        async def once() -> None:
            run = await squad.wait(await squad.start("Do the job", task_key="job", backend="stub"))
            require([step.status.value for step in run.steps] == ["completed"] * len(_IDS), run.reason)

        await once()
        began = time.perf_counter()
        for _ in range(_RUNS):
            await once()
        print(json.dumps({"ms_a_step": (time.perf_counter() - began) * 1000 / _RUNS / len(_IDS)}))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[3]))
