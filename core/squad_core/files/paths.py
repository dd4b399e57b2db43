"""Paths and files that stay inside one folder."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from squad_core.files import disk
from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput


def file_identity(name: str) -> str:
    """A form of the name that is equal for any two names that some file system takes for the same file."""
    return unicodedata.normalize("NFC", name).casefold()


def inside(root: Path, name: str) -> Path:
    """Resolves `name`, links included, and only then checks that it is still under `root`."""
    if "\0" in name:
        raise InvalidInput(phrase("{name!r} is not a path. Leave out the NUL character.", name=name))
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(os.path.realpath(root)):
        raise InvalidInput(
            phrase("{name!r} leads out of the step's folder. Use a relative path inside it.", name=name)
        )
    return path


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    disk.replace(str(path), data)


def covered(path: str, globs: Iterable[str]) -> bool:
    """Whether any glob matches the relative path or a folder above it, in any letter case."""
    return any(_covers(each, path.casefold().split("/")) for each in globs)


def _covers(glob: str, names: Sequence[str]) -> bool:
    if choice := re.search(r"\{([^{}]*)\}", glob):
        before, after = glob[: choice.start()], glob[choice.end() :]
        return any(_covers(before + each + after, names) for each in choice[1].split(","))
    parts = posixpath.normpath(glob.replace("\\", "/").casefold()).split("/")
    return _fits([each for each in parts if each not in ("", ".")], names)


def _fits(parts: Sequence[str], names: Sequence[str]) -> bool:
    """A pattern that names a folder covers all that is in it."""
    if not parts:
        return True
    if parts[0] == "**":
        return any(_fits(parts[1:], names[at:]) for at in range(len(names)))
    if not names or not (names[0] == parts[0] or fnmatchcase(names[0], parts[0])):
        return False
    return _fits(parts[1:], names[1:])
