"""Exchanges files in the operator's work tree, and puts the old ones back if any move fails."""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path, PurePath

from squad_core.projects.git import Git
from squad_core.projects.store import mode_of


def obstructed(folder: str, leaving: Collection[str], coming: Collection[str]) -> list[str]:
    """The coming paths that something would still block once the leaving files are gone."""

    def blocked(path: str) -> bool:
        for parent in map(str, reversed(PurePath(path).parents)):
            if not stat.S_ISDIR(mode := mode_of(f"{folder}/{parent}")):
                return bool(mode) and parent not in leaving
        return stays(path)

    def stays(path: str) -> bool:
        if stat.S_ISDIR(mode := mode_of(f"{folder}/{path}")):
            return any(stays(f"{path}/{name}") for name in os.listdir(f"{folder}/{path}"))
        return bool(mode) and path not in leaving

    return [path for path in coming if blocked(path)]


def swap(git: Git, leaving: Collection[str], coming: Collection[str]) -> None:
    """Takes the coming files from the index. They are written inside the project, so that each move is a rename."""
    root = Path(git.folder)
    scratch = Path(tempfile.mkdtemp(prefix=".agent-squad-apply-", dir=root))
    with ExitStack() as undo:
        undo.callback(_discard_unless_needed, scratch)

        def move(source: Path, target: Path) -> None:
            for parent in reversed(target.parents):
                if not parent.exists():
                    parent.mkdir()
                    undo.callback(parent.rmdir)
            os.rename(source, target)
            undo.callback(os.rename, target, source)

        git.run("checkout-index", "--all", f"--prefix={scratch}/new/")
        for path in set(leaving).intersection(coming):
            _keep_rights(root / path, scratch / "new" / path)
        for path in leaving:
            move(root / path, scratch / "old" / path)
        for number, path in enumerate(coming):
            if (root / path).is_dir():
                move(root / path, scratch / "old" / ".git" / str(number))
            move(scratch / "new" / path, root / path)
        undo.pop_all()
    shutil.rmtree(scratch)
    for path in set(leaving).difference(coming):
        for parent in PurePath(path).parents[:-1]:
            if os.path.realpath(root / parent) == str(root / parent):
                with suppress(OSError):
                    (root / parent).rmdir()


def _discard_unless_needed(scratch: Path) -> None:
    """An old file that could not be put back has its only copy here."""
    if not (scratch / "old").exists():
        shutil.rmtree(scratch)


def _keep_rights(old: Path, new: Path) -> None:
    """Git knows only whether a file is executable, and would make a private file readable by all."""
    was, now = mode_of(str(old)), mode_of(str(new))
    if stat.S_ISREG(was) and stat.S_ISREG(now):
        rights = was & 0o777
        if (was ^ now) & stat.S_IXUSR:
            rights = rights & 0o666 | ((rights & 0o444) >> 2 if now & stat.S_IXUSR else 0)
        new.chmod(rights)
