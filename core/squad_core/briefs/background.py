"""What a brief says that has to be read from disk: the materials, the project, and the skills' files."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from squad_core.briefs.materials import MaterialsShown, describe_materials
from squad_core.briefs.sections import counted, section
from squad_core.briefs.skill_files import SkillFiles, skill_files
from squad_core.model.projects import Project
from squad_core.model.state import RunState

_OUTLINE_ENTRIES = 30
_OUTLINE_DEPTH = 3
_MOST_CHANGES = 40


class Background:
    """Reads each part once for all steps of a run, in a thread."""

    def __init__(self, run_path: str, data: Path) -> None:
        self._path, self._data = run_path, data
        self._alone = asyncio.Lock()
        self._described = 0
        self._snapshot = ""
        self.materials = MaterialsShown()
        self.outline = ""
        self.changes = ""
        """A section on the project's files that differ from the operator's. Empty if none does."""

    async def refresh(self, state: RunState) -> None:
        if not ((project := state.created.project) or state.materials):
            return
        async with self._alone:
            if len(materials := state.materials) != self._described:
                self.materials = await asyncio.to_thread(describe_materials, self._path, materials)
                self._described = len(materials)
            if project and not self.outline:
                self.outline = await asyncio.to_thread(_project, self._path, project)
            if project and (snapshot := state.snapshot) != self._snapshot:
                self.changes = await asyncio.to_thread(_changes, self._path, project.base, snapshot)
                self._snapshot = snapshot

    async def skills(self) -> SkillFiles | None:
        """Read anew for each step, since the operator may change them while a run goes on."""
        return await asyncio.to_thread(skill_files, self._data) if (self._data / "skills").is_dir() else None


def outline(paths: Sequence[str]) -> str:
    """As deep as fits: its files, and its folders with the number of files in each."""
    entries = _down_to(1, paths)
    for depth in range(2, _OUTLINE_DEPTH + 1):
        if len(deeper := _down_to(depth, paths)) > _OUTLINE_ENTRIES:
            break
        entries = deeper
    kept = sorted(entries, key=lambda name: (not name.endswith("/"), name.startswith("."), name))
    named = [
        f"{name} ({counted(entries[name], 'file')})" if name.endswith("/") else name
        for name in kept[:_OUTLINE_ENTRIES]
    ]
    if more := kept[_OUTLINE_ENTRIES:]:
        named.append(f"and {len(more):,} more")
    return ", ".join(named)


def _down_to(depth: int, paths: Sequence[str]) -> Counter[str]:
    split = (path.split("/", depth) for path in paths)
    return Counter("/".join(parts[:depth]) + "/" * (len(parts) > depth) for parts in split)


def _project(run_path: str, project: Project) -> str:
    from squad_core.projects import paths_in

    paths = paths_in(run_path, project.base)
    source = f"Copied from the branch {project.branch}. " if project.branch else ""
    return section("The project", f"{source}{counted(len(paths), 'file')}: {outline(paths) or 'it is empty'}")


def _changes(run_path: str, base: str, snapshot: str) -> str:
    from squad_core.projects import changed_paths

    changes = changed_paths(run_path, base, snapshot) if snapshot != base else []
    lines = [f"- {each.kind} {each.path}" for each in changes[:_MOST_CHANGES]]
    if more := changes[_MOST_CHANGES:]:
        lines.append(f"- and {len(more):,} more")
    return section("What earlier work has changed in the project", "\n".join(lines)) if lines else ""
