"""Runs of many steps, each left where some command or endpoint has work to do. All return the run's id."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path

from benchmarks.workloads.job import output_of, require
from squad_core import Squad
from squad_core.backends.contract import Assignment

_WORKER = {"key": "worker", "backend": "scripted", "replies": [{"output": output_of(0)}]}


def _steps(number: int, last: dict[str, object], role: str = "worker") -> list[dict[str, object]]:
    listed: list[dict[str, object]] = [{"id": f"s{n}", "role": role, "task": "Work."} for n in range(number)]
    return [*listed[:-1], listed[-1] | last]


async def _rest(squad: Squad, plan: Mapping[str, object], status: str, project: Path | None = None) -> str:
    run = await squad.wait(await squad.start("Long job", blueprint={"key": "long", **plan}, project=project))
    require(run.status == status, f"a long run is {run.status}: {run.reason}")
    return run.id


async def gated(squad: Squad, steps: int) -> str:
    """It waits before its last step."""
    plan = {"roles": [_WORKER], "steps": _steps(steps, {"requires_approval": True})}
    return await _rest(squad, plan, "waiting")


async def board(squad: Squad, steps: int) -> str:
    """Its last card waits for an outside worker."""
    roles = [_WORKER, {"key": "outsider", "backend": "external"}]
    cards = _steps(steps, {"role": "outsider", "needs": [f"s{steps - 2}"]})
    return await _rest(squad, {"topology": "task_board", "roles": roles, "steps": cards}, "waiting")


async def chat(squad: Squad, turns: int) -> str:
    """Its last speaker has a question."""
    spoken = count(1)

    async def speak(assignment: Assignment) -> str:
        if next(spoken) == turns:
            (assignment.folder / "gaps.json").write_text('[{"question": "Which?", "blocking": true}]')
        return output_of(0)

    roster = [{"id": key, "role": squad.add_role({"key": key}, speak).key} for key in ("for", "against")]
    plan = {"topology": "group_chat", "steps": roster, "options": {"max_turns": turns + 1}}
    return await _rest(squad, plan, "waiting")


async def edit(squad: Squad, steps: int, project: Path) -> str:
    """It has ended, and its last step added a file to the project."""

    async def write(assignment: Assignment) -> str:
        assert assignment.project_copy is not None
        (assignment.project_copy / "added.txt").write_text("Added.\n")
        return "Added a file."

    squad.add_role({"key": "author"}, write)
    roles = [_WORKER | {"key": "reader", "tool_profile": "read"}]
    plan = {"roles": roles, "steps": _steps(steps, {"role": "author"}, "reader")}
    return await _rest(squad, plan, "completed", project)
