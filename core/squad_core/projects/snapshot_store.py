"""The git directory that holds a project's snapshots. Only the engine writes it."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from squad_core.files.disk import sync_file
from squad_core.files.user_files import shown
from squad_core.model.errors import NotFound
from squad_core.model.projects import COPY
from squad_core.projects.git import Git

STORE = "project.git"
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
_VERBATIM = "* -text -eol -filter -ident -working-tree-encoding !diff\n"
"""In info/attributes, which outranks every .gitattributes."""
_DURABLE = ("core.fsync=objects,reference", "core.fsyncMethod=batch", "core.compression=1")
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
    Path(path, "info/attributes").write_text(_VERBATIM)
    Path(path, "info/exclude").write_bytes(ignored)


def over(store: str, folder: str) -> Git:
    """Git with this store's configuration, whatever repository the folder holds or lies in."""
    folder = os.path.abspath(folder)
    return Git(folder, settings=_DURABLE).using(GIT_DIR=os.path.abspath(store), GIT_WORK_TREE=folder)


def store_of(run_path: str, *snapshots: str) -> Git:
    """Git for reading snapshots. It never looks at the copy."""
    store = os.path.abspath(f"{run_path}/{STORE}")
    if not os.path.isdir(store):
        raise NotFound(f"{shown(run_path)} holds no snapshots of a project. Start a run with --project.")
    git = over(store, store)
    for each in snapshots:
        if not re.fullmatch("[0-9a-f]{40,64}", each) or git.ask("cat-file", "-t", each) != "tree":
            raise NotFound(
                f"{shown(store)} has no snapshot {each!r}. Restore that folder, or start a new run."
            )
    return git


@contextmanager
def apart(run_path: str) -> Iterator[Git]:
    """Git on the copy, with an empty index: callers never wait for each other, and a kill blocks nobody."""
    store = store_of(run_path).folder
    with tempfile.TemporaryDirectory(prefix="tmp_", dir=store) as scratch:
        yield over(store, f"{run_path}/{COPY}").using(GIT_INDEX_FILE=f"{scratch}/index")


@contextmanager
def on_copy(run_path: str) -> Iterator[Git]:
    """As `apart`, but the index starts as the store's, and becomes it afterwards."""
    with apart(run_path) as git:
        kept, own = f"{git.variables['GIT_DIR']}/index", git.variables["GIT_INDEX_FILE"]
        # A link keeps the index's time, which git compares with its entries'. Git never writes one in place.
        with suppress(FileNotFoundError):
            os.link(kept, own)
        yield git
        with suppress(FileNotFoundError):
            sync_file(own)
            os.replace(own, kept)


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


def forget(git: Git, paths: Iterable[str]) -> None:
    git.update_index(paths, "--force-remove", "--stdin")


def add(git: Git, paths: Iterable[str]) -> None:
    # Every file counts as big, so all go into one pack instead of a loose object each.
    # Links and empty files are still loose. With batched syncing, the first loose object moves git to a
    # temporary object folder, and git 2.39 removes that folder before it finishes a pack begun there.
    packing = git.setting("core.bigFileThreshold=0", "core.fsyncMethod=fsync")
    packing.update_index(sorted(paths), "--add", "--replace", "--stdin")


def commit_base(git: Git) -> str:
    """Makes what the index holds the first snapshot. Unlike write-tree, fast-import packs the folders' objects."""
    message = "The project as it was copied"
    commit = (
        f"commit {BASE}\ncommitter {AUTHOR['name']} <{AUTHOR['email']}> now\ndata {len(message)}\n{message}\n"
    )
    files = re.sub(rb"(?m)^(\d+ \w+) 0\t", rb"M \1 ", git.run("ls-files", "--stage"))
    git.setting("fastimport.unpackLimit=0").run(
        "fast-import", "--quiet", "--date-format=now", "--depth=0", feed=commit.encode() + files
    )
    return git.line("rev-parse", f"{BASE}^{{tree}}")


def copy_store(source: str, target: str) -> None:
    left_out = shutil.ignore_patterns("tmp_*", "index")
    shutil.copytree(source, target, ignore=left_out, copy_function=_copy_durably)


def _copy_durably(source: str, target: str) -> None:
    shutil.copy(source, target)
    sync_file(target)
