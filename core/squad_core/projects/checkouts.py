"""A snapshot checked out on its own, so that checks see what the patch gives and nothing else."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from squad_core.files.disk import remove_tree
from squad_core.files.user_files import shown
from squad_core.model.projects import COPY
from squad_core.projects import store
from squad_core.projects.copies import _give_repository
from squad_core.projects.git import file_errors


def check_out(run_path: str, snapshot: str, folder: Path) -> None:
    """As in the run's copy, its own .git has the first snapshot as its one commit."""
    with file_errors("check out the project"):
        remove_tree(str(folder))
        os.makedirs(folder)
        git = store.over(store.store_of(run_path, snapshot).folder, str(folder))
        _give_repository(git, run_path)
        git = git.using(GIT_INDEX_FILE=f"{git.folder}/.git/index")
        git.setting("checkout.workers=0").run("read-tree", "--reset", "-u", snapshot)
        git.run("read-tree", "--reset", "-i", store.BASE)


def left_out(run_path: str, snapshot: str) -> list[str]:
    """What the copy has and no snapshot takes, since the project ignores it. Tools' caches are not named."""
    return [shown(path) for path in _ignored(run_path, snapshot)]


def drop_left_out(run_path: str, snapshot: str) -> list[str]:
    """Removes from the copy what `left_out` names, and names it."""
    paths = _ignored(run_path, snapshot)
    with file_errors("remove the project's ignored files"):
        for path in paths:
            (remove_tree if path.endswith("/") else os.unlink)(str(Path(run_path, COPY, path)))
    return [shown(path) for path in paths]


def _ignored(run_path: str, snapshot: str) -> list[str]:
    with file_errors("list the project"), store.apart(run_path) as git:
        git.run("read-tree", snapshot)
        ignored = git.entries(
            "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", timeout_s=120
        )
    caches = [each.rstrip("/") for each in store.CACHES]
    named = [path for path in ignored if not any(fnmatchcase(Path(path).name, each) for each in caches)]
    # Git also lists each folder that holds nothing but ignored files.
    holders = {f"{folder}/" for path in ignored for folder in Path(path).parents}
    return [path for path in named if path not in holders]
