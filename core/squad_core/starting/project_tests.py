"""A project's test command: the one last given for it, or else the one that its files suggest."""

import os
from contextlib import suppress
from pathlib import Path

from squad_core.files import disk
from squad_core.model.projects import store_folder
from squad_core.quality.runners import find_command

_FOLDER = "test_commands"


def of_project(data: Path, project: Path) -> str:
    """Empty if there is none."""
    return remembered(data, project) or find_command(project.expanduser())


def remembered(data: Path, project: Path) -> str:
    with suppress(FileNotFoundError):
        return _file(data, project).read_text("utf-8-sig", errors="replace").strip()
    return ""


def remember(data: Path, project: Path, command: str) -> None:
    """The command that would be found is not kept, so that it follows the project's files again."""
    file = _file(data, project)
    if command.strip() in ("", find_command(project.expanduser())):
        disk.remove(str(file))
    else:
        file.parent.mkdir(exist_ok=True)
        disk.replace(str(file), f"{command.strip()}\n".encode())


def _file(data: Path, project: Path) -> Path:
    """Not in the project's store, which pruning deletes."""
    return data / _FOLDER / store_folder(data, os.path.realpath(project.expanduser())).name
