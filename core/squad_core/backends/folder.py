"""Paths and files that stay inside one folder."""

import os
from pathlib import Path

from squad_core.model.errors import InvalidInput
from squad_core.workspace import disk


def inside(root: Path, name: str) -> Path:
    """Resolves `name`, links included, and only then checks that it is still under `root`."""
    if "\0" in name:
        raise InvalidInput(f"{name!r} is not a path. Leave out the NUL character.")
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(os.path.realpath(root)):
        raise InvalidInput(f"{name!r} leads out of the step's folder. Use a relative path inside it.")
    return path


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    disk.replace(str(path), data)
