"""Puts a run's copy back to a snapshot, where it holds what no finished step made."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress

from squad_core.files.user_files import shown
from squad_core.model.entries import SetAside
from squad_core.model.projects import COPY
from squad_core.projects import store
from squad_core.projects.copies import snapshot
from squad_core.projects.git import file_errors
from squad_core.projects.patches import Transition, transitions_between, write_patch

DISCARDED = "discarded"
_PASSES = 3


def put_back(run_path: str, to: str, wanted: Callable[[str], bool] = lambda path: True) -> list[SetAside]:
    """Undoes the changes to the wanted paths, and returns the patches in which it keeps them."""
    patches = []
    # A .gitignore that is put back can bring more files into view.
    for _ in range(_PASSES):
        now = snapshot(run_path)
        strays = [each for each in transitions_between(run_path, now, to) if wanted(each.path)]
        if not strays:
            break
        target = tree_with(run_path, now, strays)
        kept = f"{DISCARDED}/{now[:12]}.patch"
        write_patch(run_path, target, now, f"{run_path}/{kept}")
        patches.append(SetAside(paths=tuple(shown(each.path) for each in strays), kept=kept))
        with file_errors("put the project back"), store.on_copy(run_path) as git:
            # Unlike a reset, a merge leaves alone what a step is writing beside this one.
            git.run("read-tree", "-m", "-u", now, target)
    return patches


def refill(run_path: str) -> None:
    """Writes again the files that a power cut left empty: those that nothing has written since the last
    snapshot was taken."""
    git, copy = store.store_of(run_path), f"{run_path}/{COPY}"
    with file_errors("put the project back"), store.apart(run_path) as own:
        shutil.copy(f"{git.folder}/index", own.variables["GIT_INDEX_FILE"])
        last = own.line("write-tree")
    entries = (each.split("\t", 1) for each in git.entries("ls-tree", "-r", "--long", last))
    filled = [path for details, path in entries if not details.endswith(" 0")]
    emptied: set[str] = set()
    for path in filled:
        with suppress(OSError):
            file = os.lstat(f"{copy}/{path}")
            if not file.st_size and file.st_mtime_ns <= os.stat(f"{git.folder}/index").st_mtime_ns:
                emptied.add(path)
    if emptied:
        put_back(run_path, last, emptied.__contains__)


def tree_with(run_path: str, tree: str, changes: list[Transition]) -> str:
    with file_errors("put the project back"), store.apart(run_path) as git:
        git.run("read-tree", tree)
        # Removals sort first, so that a file can take a folder's place.
        git.update_index(sorted(f"{each.new}\t{each.path}" for each in changes), "--index-info")
        return git.line("write-tree")
