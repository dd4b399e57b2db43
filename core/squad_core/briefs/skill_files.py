"""The files of the data directory's skills, which each agent's step gets a copy of."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from squad_core.files.user_files import shown
from squad_core.model.briefs import SKILLS
from squad_core.model.errors import InvalidInput
from squad_core.model.limits import MB
from squad_core.secrets import secret_files

_MOST_FILES, _MOST_BYTES = 2000, 20 * MB
"""For all skills together."""
_NOT_COPIED = frozenset({".git", ".venv", "node_modules", "__pycache__"})


class SkillFiles(NamedTuple):
    copies: dict[str, str]
    """The sources, by their path in a step's folder."""
    programs: tuple[str, ...]
    left_out: tuple[str, ...]
    """A sentence for each skill that is not copied."""


def skill_files(data: Path) -> SkillFiles:
    """A skill's folder may be a link, as installers make them. A link inside it may not lead out of it."""
    copies: dict[str, str] = {}
    left_out, room = [], _MOST_BYTES
    for folder in sorted(Path(data, "skills").glob("[!.]*/")):
        try:
            files, size = {}, 0
            for name, source in _files(folder.resolve()):
                files[f"{SKILLS}/{folder.name}/{name}"] = str(source)
                size += source.stat().st_size
                if size > room or len(copies) + len(files) > _MOST_FILES:
                    raise InvalidInput(
                        f"With it the skills pass the limit of {_MOST_FILES:,} files or {_MOST_BYTES // MB} MB."
                    )
        except (InvalidInput, OSError) as error:
            why = f"{error.strerror}." if isinstance(error, OSError) else error
            left_out.append(f"The skill skills/{shown(folder.name)} is left out. {why}")
        else:
            copies |= files
            room -= size
    programs = tuple(name for name, source in copies.items() if os.access(source, os.X_OK))
    return SkillFiles(copies, programs, tuple(left_out))


def _files(root: Path) -> Iterator[tuple[str, Path]]:
    for parent, folders, names in os.walk(root):
        folders[:] = set(folders) - _NOT_COPIED
        for path in (Path(parent, each) for each in names):
            source = Path(os.path.realpath(path))
            if not source.is_relative_to(root):
                if path.name.casefold() == "skill.md":
                    raise InvalidInput("Its SKILL.md is a link out of its folder. Link the whole folder.")
            elif source.is_file() and not secret_files.why_by_path(source.relative_to(root).as_posix()):
                source.open("rb").close()
                yield path.relative_to(root).as_posix(), source
