"""Which files a step's agent may read and write."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from squad_core.backends.folder import inside
from squad_core.model.errors import InvalidInput
from squad_core.model.roles import ToolProfile
from squad_core.workspace.deliveries import GIVEN, OUTPUT
from squad_core.workspace.steplog import LOG

MATERIALS = "materials"
_GIVEN = frozenset(each.casefold() for each in (*GIVEN, MATERIALS))
_OWN = (OUTPUT, "fields.json", "facts.json", "gaps.json", "mail.json", "delegation.json", "adjustment.json")


@dataclass(frozen=True, slots=True)
class Scope:
    folder: Path
    materials: Path
    profile: ToolProfile

    def readable(self, name: str) -> Path:
        parts = PurePosixPath(name).parts
        if parts[:1] == (MATERIALS,):
            return inside(self.materials, "/".join(parts[1:]))
        return inside(self.folder, name)

    def writable(self, name: str) -> Path:
        path = inside(self.folder, name)
        parts = path.relative_to(self.folder.resolve()).parts
        if not parts or path.is_dir():
            raise InvalidInput(f"{name!r} is a folder. Name a file.")
        # Folded, because macOS gives task.md and TASK.md the same file.
        if parts[0].casefold() in _GIVEN:
            raise InvalidInput(f"{name!r} is read-only. Write to another path in the step's folder.")
        if self.profile is ToolProfile.READ and "/".join(parts) not in _OWN:
            raise InvalidInput(f"This role may not write {name!r}. It may write only {', '.join(_OWN)}.")
        return path

    def files(self, under: str = "") -> Iterator[tuple[str, Path]]:
        """The regular files at or below a path, each with the name by which the agent reads it."""
        start, folder = self.readable(under), self.folder.resolve()
        if not start.exists():
            raise InvalidInput(f"There is no {under!r}. Call list_files with no path to see what there is.")
        if start.is_file():
            yield under, start
        for parent, folders, names in os.walk(start):
            folders.sort()
            for path in (Path(parent, each) for each in sorted(names)):
                # The log echoes each search, so it would match the next one.
                if path.is_file() and not path.is_symlink() and path != folder / LOG:
                    yield str(PurePosixPath(under, path.relative_to(start))), path
        if start == folder and self.materials.is_dir():
            yield from self.files(MATERIALS)

    def written(self) -> list[str]:
        return [name for name, _ in self.files() if name.partition("/")[0].casefold() not in _GIVEN]
