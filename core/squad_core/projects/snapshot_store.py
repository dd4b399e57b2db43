"""The git directory that holds a run's snapshots, and borrows the rest from its project's store."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from squad_core.files.disk import replace, sync_file
from squad_core.files.user_files import shown
from squad_core.locales import phrase
from squad_core.model.errors import NotFound
from squad_core.projects.git import Git

STORE = "project.git"
WORK = "work"
"""Its folder that says where each writing step's own work stands."""
BASE = "refs/heads/main"
AUTHOR = {"name": "agent-squad", "email": "agent-squad@localhost"}
CACHES = (
    "__pycache__/",
    "*.pyc",
    ".pytest_cache/",
    ".ruff_cache/",
    ".mypy_cache/",
    ".hypothesis/",
    ".tox/",
    ".nox/",
    ".venv/",
    "node_modules/",
    ".coverage",
    ".DS_Store",
    ".*.sw[a-p]",
    ".#*",
    "*~",
)
VERBATIM = "* -text -eol -filter -ident -working-tree-encoding !diff\n"
"""In info/attributes, which outranks every .gitattributes."""
_DURABLE = ("core.fsync=objects,reference", "core.fsyncMethod=batch", "core.compression=1")
_ALTERNATES = "objects/info/alternates"
_LISTING_S = 120
"""Git waits forever on a named pipe that is called .gitignore."""


def create_git_directory(path: str, object_format: str = "sha1", ignored: bytes = b"") -> None:
    for folder in ("objects/pack", "refs/heads", "info"):
        os.makedirs(f"{path}/{folder}")
    Path(path, "HEAD").write_text(f"ref: {BASE}\n")
    Path(path, "config").write_text(
        "[core]\n\trepositoryformatversion = 1\n\tbare = false\n[gc]\n\tauto = 0\n"
        f"[extensions]\n\tobjectformat = {object_format}\n"
    )
    Path(path, "info/attributes").write_text(VERBATIM)
    Path(path, "info/exclude").write_bytes(ignored)


def over(store: str, folder: str) -> Git:
    """Git with this store's configuration, whatever repository the folder holds or lies in."""
    folder = os.path.abspath(folder)
    return Git(folder, settings=_DURABLE).using(GIT_DIR=os.path.abspath(store), GIT_WORK_TREE=folder)


def object_format(git_directory: Path) -> str:
    """Of a directory that `create_git_directory` made."""
    return "sha256" if "sha256" in (git_directory / "config").read_text() else "sha1"


def borrow_objects(run_path: str, objects: Path) -> None:
    """By a relative path, so that the data directory can be moved."""
    file = Path(run_path, STORE, _ALTERNATES)
    file.parent.mkdir(exist_ok=True)
    relative = os.path.relpath(objects.resolve(), file.parents[1].resolve())
    replace(str(file), os.fsencode(f"{relative}\n"), sync=True)


def shared_objects(run_path: str) -> Path | None:
    file = Path(run_path, STORE, _ALTERNATES)
    try:
        return (file.parents[1] / os.fsdecode(file.read_bytes()).removesuffix("\n")).resolve()
    except (FileNotFoundError, NotADirectoryError):
        return None


def store_of(run_path: str, *snapshots: str) -> Git:
    """Git for reading snapshots. It never looks at a tree."""
    store = os.path.abspath(f"{run_path}/{STORE}")
    if not os.path.isdir(store):
        raise NotFound(
            phrase(
                "{run_path} holds no snapshots of a project. Start a run with --project.",
                run_path=shown(run_path),
            )
        )
    if (shared := shared_objects(run_path)) and not shared.is_dir():
        raise NotFound(
            phrase(
                "This run's project is kept in {folder}, which is gone. Restore that folder.",
                folder=shown(shared.parents[1]),
            )
        )
    git = over(store, store)
    for each in snapshots:
        if not re.fullmatch("[0-9a-f]{40,64}", each) or git.ask("cat-file", "-t", each) != "tree":
            raise NotFound(
                phrase(
                    "{store} has no snapshot {snapshot!r}. Restore that folder, or start a new run.",
                    store=shown(store),
                    snapshot=each,
                )
            )
    return git


def scratch_in(folder: str | None) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="tmp_", dir=folder)


@contextmanager
def indexed(git: Git, index: str | None = None, keep: bool = True) -> Iterator[Git]:
    """Git with an index of its own, so that callers never wait for each other and a kill blocks nobody.

    It starts as `index`, or empty. With `keep` it becomes that file afterwards.
    """
    with scratch_in(git.variables["GIT_DIR"]) as scratch:
        own = f"{scratch}/index"
        if index:
            # A link keeps the index's time, which git compares with its entries'. Git never writes one in place.
            with suppress(FileNotFoundError):
                os.link(index, own)
        yield git.using(GIT_INDEX_FILE=own)
        if index and keep and os.path.exists(own):
            sync_file(own)
            os.replace(own, index)


def files_among(folder: str, paths: Iterable[str]) -> set[str]:
    """Those of the paths that are regular files or links, and lie behind no link."""

    @cache
    def reachable(parent: str) -> bool:
        return not parent or (
            reachable(parent.rpartition("/")[0]) and stat.S_ISDIR(mode_of(f"{folder}/{parent}"))
        )

    return {
        path
        for path in paths
        if reachable(path.rpartition("/")[0])
        and stat.S_IFMT(mode_of(f"{folder}/{path}")) in (stat.S_IFREG, stat.S_IFLNK)
    }


def mode_of(path: str) -> int:
    """The path's mode, or zero if nothing is there."""
    try:
        return os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


def unknown_files(git: Git) -> set[str]:
    """The files that are neither in the index nor ignored, those in nested repositories included."""
    opened: set[str] = set()
    while True:
        paths = set(git.entries("ls-files", "--others", "--exclude-standard", timeout_s=_LISTING_S))
        nested = {path for path in paths if path.endswith("/")}
        if nested <= opened:
            forget(git, (f"{folder}.entered" for folder in opened))
            return paths - nested
        # Git lists a nested repository as an ordinary folder once the index has an entry inside it.
        empty = git.line("hash-object", "--stdin")
        git.update_index((f"100644 {empty}\t{folder}.entered" for folder in nested), "--index-info")
        opened |= nested


def stale_paths(git: Git) -> set[str]:
    """The paths in the index whose files are gone, or may have changed."""
    return set(git.entries("diff-files", "--name-only"))


def forget(git: Git, paths: Iterable[str]) -> None:
    git.update_index(paths, "--force-remove", "--stdin")


def add(git: Git, paths: Iterable[str]) -> None:
    # Every file counts as big, so all go into one pack instead of a loose object each.
    # Links and empty files are still loose. With batched syncing, the first loose object moves git to a
    # temporary object folder, and git 2.39 removes that folder before it finishes a pack begun there.
    packing = git.setting("core.bigFileThreshold=0", "core.fsyncMethod=fsync")
    packing.update_index(sorted(paths), "--add", "--replace", "--stdin")


def copy_store(source: str, target: str) -> None:
    left_out = shutil.ignore_patterns("tmp_*", "index", WORK)
    shutil.copytree(source, target, ignore=left_out, copy_function=_copy_durably)


def _copy_durably(source: str, target: str) -> None:
    shutil.copy(source, target)
    sync_file(target)
