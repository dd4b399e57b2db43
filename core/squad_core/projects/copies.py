"""Makes a run's private copy of a project, and takes its snapshots."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from squad_core.files.disk import sync_file
from squad_core.files.user_files import shown
from squad_core.model.errors import InvalidInput, Refused
from squad_core.model.projects import COPY, Project
from squad_core.projects import repository, store
from squad_core.projects.git import Git, GitFailed, file_errors
from squad_core.projects.store import BASE, STORE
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
        rules = [*repository.outer_ignores(folder, origin), *store.CACHES]
        store.create_git_directory(
            f"{run_path}/{STORE}",
            origin.line("rev-parse", "--show-object-format") if origin else "sha1",
            os.fsencode("\n".join(rules) + "\n"),
        )
        git = store.over(f"{run_path}/{STORE}", folder).setting(*(_FLEETING if fleeting else ()))
        if origin and at:
            repository.import_revision(origin, commit, git)
            store.forget(git, (path for path in git.entries("ls-files") if path.startswith(private)))
        elif not origin:
            files = store.unknown_files(git)
        files = store.files_among(folder, (each for each in files if not each.startswith(private)))
        tracked = repository.working_files(origin, untracked=False) if origin and not at else set()
        withheld = {path for path in files - tracked if _holds_secrets(folder, path)}
        store.add(git, files - withheld)
        base = store.commit_base(git)
        # This index describes the operator's files, not the copy's.
        Path(run_path, STORE, "index").unlink(missing_ok=True)
        _check_out(run_path, base)
    return Project(path=folder, base=base, withheld=tuple(sorted(map(shown, withheld))))


def _holds_secrets(folder: str, path: str) -> bool:
    """A link is copied as a link, so what it leads to is judged on its own."""
    file = Path(folder, path)
    return bool(
        secret_files.why_by_path(path) or (not file.is_symlink() and secret_files.why_by_content(file))
    )


def branch_off(source_run: str, target_run: str, snapshot: str) -> None:
    """Gives the target all of the source's snapshots, and a copy that stands at this one."""
    source = store.store_of(source_run, snapshot)
    with _new_copy(target_run):
        store.copy_store(source.folder, f"{target_run}/{STORE}")
        _check_out(target_run, snapshot)


def snapshot(run_path: str) -> str:
    """The id of the copy as it stands. The same content always has the same id."""
    for _ in range(_TRIES - 1):
        # A step that works beside this one can remove or shorten a file while git reads it.
        with suppress(GitFailed):
            return _snapshot(run_path)
    return _snapshot(run_path)


def overview(run_path: str, limit: int) -> str:
    """The copy's files, a line each, in at most `limit` characters. Those nearest the top are kept."""
    paths = store.store_of(run_path).entries("ls-tree", "-r", "--name-only", snapshot(run_path))
    lines = [shown(path).replace("\n", "\\n") for path in paths]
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
    with file_errors("take a snapshot of the project"), store.on_copy(run_path) as git:
        _remove_pipes(git.folder)
        indexed = set(git.entries("ls-files"))
        # Ignore rules apply to new files only, so no edit to them hides a file that was there.
        known = store.files_among(
            git.folder, indexed.union(git.entries("ls-tree", "-r", "--name-only", BASE))
        )
        store.forget(git, indexed - known)
        # Files as new as the index are read again by every command, and only once by this one.
        git.run("add", "--update")
        store.add(git, (known - indexed) | store.files_among(git.folder, store.unknown_files(git)))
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
    with store.on_copy(run_path) as git:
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
    store.create_git_directory(own, object_format, Path(run_path, STORE, "info/exclude").read_bytes())
    git.run(
        "pack-objects",
        "--revs",
        "--window=0",
        "--quiet",
        f"{own}/objects/pack/pack",
        feed=f"{commit}\n".encode(),
    )
    Path(own, BASE).write_text(f"{commit}\n")
