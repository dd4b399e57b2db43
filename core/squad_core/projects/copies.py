"""A run's private copy of a project: makes it, takes its snapshots, checks them out, and puts it back to one."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from squad_core.files.disk import remove_tree, sync_file
from squad_core.files.user_files import shown
from squad_core.model.entries import SetAside
from squad_core.model.errors import InvalidInput, Refused
from squad_core.model.projects import COPY, Project
from squad_core.projects import repository, snapshot_store
from squad_core.projects.git import Git, GitFailed, file_errors
from squad_core.projects.patches import Transition, transitions_between, write_patch
from squad_core.projects.snapshot_store import BASE, STORE
from squad_core.secrets import secret_files

_TRIES = 4
_FLEETING = ("core.compression=0", "core.fsync=none")


def copy_project(source: Path, run_path: str, data: Path, at: str = "", *, fleeting: bool = False) -> Project:
    """Copies the work tree as it stands, or with `at` that revision.

    The data directory is left out, and so are files with secrets that git does not track.

    A `fleeting` copy is made faster, takes more room and need not survive a power cut.
    """
    folder = repository.project_folder(source)
    if folder == os.path.realpath(data):
        raise InvalidInput(f"{shown(source)} is the data directory. Name the project's own folder.")
    origin = repository.need_repository(folder, "a revision") if at else repository.repository(folder)
    commit = repository.commit_of(origin, at) if origin and at else ""
    private = tuple(f"{os.path.relpath(os.path.realpath(each), folder)}/" for each in (data, run_path))
    with _new_copy(run_path):
        files = repository.working_files(origin) if origin and not at else set()
        if not files and not at:
            # A repository that ignores this whole folder has no say in it.
            origin = None
        rules = [*repository.outer_ignores(folder, origin), *snapshot_store.CACHES]
        snapshot_store.create_git_directory(
            f"{run_path}/{STORE}",
            origin.line("rev-parse", "--show-object-format") if origin else "sha1",
            os.fsencode("\n".join(rules) + "\n"),
        )
        git = snapshot_store.over(f"{run_path}/{STORE}", folder).setting(*(_FLEETING if fleeting else ()))
        if origin and at:
            repository.import_revision(origin, commit, git)
            snapshot_store.forget(git, (path for path in git.entries("ls-files") if path.startswith(private)))
        elif not origin:
            files = snapshot_store.unknown_files(git)
        files = snapshot_store.files_among(folder, (each for each in files if not each.startswith(private)))
        tracked = repository.working_files(origin, untracked=False) if origin and not at else set()
        withheld = {path for path in files - tracked if _holds_secrets(folder, path)}
        snapshot_store.add(git, files - withheld)
        base = snapshot_store.commit_base(git)
        # This index describes the operator's files, not the copy's.
        Path(run_path, STORE, "index").unlink(missing_ok=True)
        _check_out(run_path, base)
    branch = origin.ask("symbolic-ref", "--quiet", "--short", "HEAD") if origin and not at else ""
    return Project(
        path=folder, base=base, branch=shown(branch or ""), withheld=tuple(sorted(map(shown, withheld)))
    )


def _holds_secrets(folder: str, path: str) -> bool:
    """A link is copied as a link, so what it leads to is judged on its own."""
    file = Path(folder, path)
    return bool(
        secret_files.why_by_path(path) or (not file.is_symlink() and secret_files.why_by_content(file))
    )


def branch_off(source_run: str, target_run: str, snapshot: str) -> None:
    """Gives the target all of the source's snapshots, and a copy that stands at this one."""
    source = snapshot_store.store_of(source_run, snapshot)
    with _new_copy(target_run):
        snapshot_store.copy_store(source.folder, f"{target_run}/{STORE}")
        _check_out(target_run, snapshot)


def snapshot(run_path: str) -> str:
    """Takes a snapshot of the copy, and returns its id. The same content always has the same id."""
    for _ in range(_TRIES - 1):
        # A step that works beside this one can remove or shorten a file while git reads it.
        with suppress(GitFailed):
            return _snapshot(run_path)
    return _snapshot(run_path)


def paths_in(run_path: str, snapshot: str) -> list[str]:
    """A snapshot's files, each fit to be shown on one line."""
    paths = snapshot_store.store_of(run_path).entries("ls-tree", "-r", "--name-only", snapshot)
    return [shown(path).replace("\n", "\\n") for path in paths]


def overview(run_path: str, limit: int) -> str:
    """The copy's files, a line each, in at most `limit` characters. Those nearest the top are kept."""
    lines = paths_in(run_path, snapshot(run_path))
    if len(whole := "\n".join(lines)) <= limit:
        return whole
    room = limit - len(f"… and {len(lines):,} more files")
    kept = []
    for line in sorted(lines, key=lambda line: line.count("/")):
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return "\n".join([*sorted(kept), f"… and {len(lines) - len(kept):,} more files"])[:limit]


def _snapshot(run_path: str) -> str:
    with file_errors("take a snapshot of the project"), snapshot_store.on_copy(run_path) as git:
        _remove_pipes(git.folder)
        indexed = set(git.entries("ls-files"))
        # Ignore rules apply to new files only, so no edit to them hides a file that was there.
        at_base = git.entries("ls-tree", "-r", "--name-only", BASE)
        known = snapshot_store.files_among(git.folder, indexed.union(at_base))
        snapshot_store.forget(git, indexed - known)
        # Files as new as the index are read again by every command, and only once by this one.
        git.run("add", "--update")
        new = snapshot_store.files_among(git.folder, snapshot_store.unknown_files(git))
        snapshot_store.add(git, (known - indexed) | new)
        return git.line("write-tree")


def _remove_pipes(copy: str) -> None:
    """Git would wait forever on a named pipe that stands where it expects one of its own files."""
    folders = [(copy, False)]
    while folders:
        folder, gits = folders.pop()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                read = gits or entry.name.startswith(".git")
                if entry.is_dir(follow_symlinks=False):
                    folders.append((entry.path, read))
                elif read and stat.S_ISFIFO(entry.stat(follow_symlinks=False).st_mode):
                    os.unlink(entry.path)


@contextmanager
def _new_copy(run_path: str) -> Iterator[None]:
    folders = [f"{run_path}/{COPY}", f"{run_path}/{STORE}"]
    if any(map(os.path.lexists, folders)):
        raise Refused(f"{shown(run_path)} already holds a project. Use a new folder.")
    try:
        with file_errors("copy the project"):
            os.makedirs(folders[0])
            yield
            for name in ("HEAD", "config", "info/attributes", "info/exclude", "info", "."):
                sync_file(f"{folders[1]}/{name}")
    except BaseException:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _check_out(run_path: str, tree: str) -> None:
    with snapshot_store.on_copy(run_path) as git:
        _give_repository(git, run_path)
        git.setting("checkout.workers=0").run("read-tree", "--reset", "-u", tree)
        own = git.using(GIT_INDEX_FILE=f"{git.folder}/.git/index")
        shutil.copy2(git.variables["GIT_INDEX_FILE"], own.variables["GIT_INDEX_FILE"])
        if tree != git.line("rev-parse", f"{BASE}^{{tree}}"):
            own.run("read-tree", "--reset", "-i", BASE)


def _give_repository(git: Git, run_path: str) -> None:
    """The agents' own .git. It shares no file with the store, and is not read again once they have had it."""
    own = f"{git.folder}/.git"
    commit, object_format = git.line("rev-parse", BASE), git.line("rev-parse", "--show-object-format")
    ignored = Path(run_path, STORE, "info/exclude").read_bytes()
    snapshot_store.create_git_directory(own, object_format, ignored)
    pack = f"{own}/objects/pack/pack"
    git.run("pack-objects", "--revs", "--window=0", "--quiet", pack, feed=f"{commit}\n".encode())
    Path(own, BASE).write_text(f"{commit}\n")


def check_out(run_path: str, snapshot: str, folder: Path) -> None:
    """Writes a snapshot's files into the folder, with a .git whose one commit is the first snapshot."""
    with file_errors("check out the project"):
        remove_tree(str(folder))
        os.makedirs(folder)
        git = snapshot_store.over(snapshot_store.store_of(run_path, snapshot).folder, str(folder))
        _give_repository(git, run_path)
        git = git.using(GIT_INDEX_FILE=f"{git.folder}/.git/index")
        git.setting("checkout.workers=0").run("read-tree", "--reset", "-u", snapshot)
        git.run("read-tree", "--reset", "-i", snapshot_store.BASE)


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
    with file_errors("list the project"), snapshot_store.apart(run_path) as git:
        git.run("read-tree", snapshot)
        ignored = git.entries(
            "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", timeout_s=120
        )
    caches = [each.rstrip("/") for each in snapshot_store.CACHES]
    named = [path for path in ignored if not any(fnmatchcase(Path(path).name, each) for each in caches)]
    # Git also lists each folder that holds nothing but ignored files.
    holders = {f"{folder}/" for path in ignored for folder in Path(path).parents}
    return [path for path in named if path not in holders]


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
        with file_errors("put the project back"), snapshot_store.on_copy(run_path) as git:
            # Unlike a reset, a merge leaves alone what a step is writing beside this one.
            git.run("read-tree", "-m", "-u", now, target)
    return patches


def refill(run_path: str) -> None:
    """Writes again the files that a power cut left empty: those that nothing has written since the last
    snapshot was taken."""
    git, copy = snapshot_store.store_of(run_path), f"{run_path}/{COPY}"
    with file_errors("put the project back"), snapshot_store.apart(run_path) as own:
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
    with file_errors("put the project back"), snapshot_store.apart(run_path) as git:
        git.run("read-tree", tree)
        # Removals sort first, so that a file can take a folder's place.
        git.update_index(sorted(f"{each.new}\t{each.path}" for each in changes), "--index-info")
        return git.line("write-tree")
