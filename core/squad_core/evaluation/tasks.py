"""Reads a task file, and refuses it before any run if one task cannot be used."""

from pathlib import Path

from squad_core.evaluation.results import Task
from squad_core.files.user_files import read_items, shown
from squad_core.model.errors import InvalidInput
from squad_core.starting.new_run import checked_text


def read_tasks(file: Path) -> list[Task]:
    """A task with no id gets its number. Paths are relative to the file."""
    tasks: dict[str, Task] = {}
    for number, (place, task) in enumerate(read_items(file, Task), 1):
        name = task.id.strip() or str(number)
        if name in tasks:
            raise InvalidInput(f"{place}: an earlier task has the id {name!r}. Give each its own.")
        tasks[name] = task.but(
            id=name,
            goal=checked_text(task.goal, f"{place}: the goal"),
            materials=tuple(_located(path, file, place) for path in task.materials),
            project=task.project and _located(task.project, file, place),
        )
    if not tasks:
        raise InvalidInput(
            f'{shown(file)} has no tasks. Write one a line: {{"goal": "…", "checks": [{{"contains": "…"}}]}}'
        )
    return list(tasks.values())


def _located(path: Path, file: Path, place: str) -> Path:
    found = (file.parent / path.expanduser()).resolve()
    if not found.exists():
        raise InvalidInput(f"{place}: {shown(found)} does not exist. Paths are relative to the task file.")
    if file.resolve().is_relative_to(found):
        raise InvalidInput(
            f"{place}: {shown(found)} holds the task file, so the agents could read its checks. Move the file out."
        )
    return found
