"""Merges one step's changes into what others have made of the project, and settles the conflicts."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from squad_core.files.user_files import shown
from squad_core.model.projects import Conflict, Merged, Side
from squad_core.model.text import excerpt
from squad_core.projects import snapshot_store
from squad_core.projects.git import Git, GitFailed, file_errors
from squad_core.projects.patches import Transition, transitions_between

_EARLIER, _LATER = "earlier work", "this step"
_MARKED = re.compile(
    rf"^<{{7}} {_EARLIER}\r?\n(?P<earlier>.*?)^={{7}}\r?\n(?P<later>.*?)^>{{7}} {_LATER}\r?(?:\n|\Z)".encode(),
    re.MULTILINE | re.DOTALL,
)
_MARK = re.compile(rf"^(?:<{{7}} {_EARLIER}|>{{7}} {_LATER})\r?$".encode(), re.MULTILINE)
_SHOWN_CHARS = 2000


def merge(run_path: str, base: str, earlier: str, later: str, keep: Side | None = None) -> Merged:
    """Makes in `earlier` the changes that lead from `base` to `later`. With `keep`, that side wins each conflict.

    It merges file by file, since `git merge-tree --write-tree` needs git 2.38.
    """
    if base in (earlier, later):
        return Merged(base=earlier, snapshot=later if base == earlier else earlier)
    git = snapshot_store.store_of(run_path)
    theirs = {each.path: each for each in transitions_between(run_path, base, earlier)}
    changes, conflicts = [], []
    for own in transitions_between(run_path, base, later):
        if (other := theirs.get(own.path)) is None:
            changes.append(own)
        elif other.new != own.new:
            change, conflict = _merge_file(git, other, own)
            changes.append(change)
            conflicts += [conflict] if conflict else []
    merged = tree_with(run_path, earlier, changes)
    conflicts += [
        Conflict(path=shown(path), whole=True) for path in _files_and_folders(theirs.values(), changes)
    ]
    if keep and conflicts:
        return Merged(base=earlier, snapshot=keep_side(run_path, earlier, merged, conflicts, keep))
    return Merged(base=earlier, snapshot=merged, conflicts=tuple(conflicts))


def conflicts_left(
    run_path: str, base: str, snapshot: str, conflicts: Sequence[Conflict]
) -> tuple[Conflict, ...]:
    """Those whose marks are still in their files."""
    git = snapshot_store.store_of(run_path)
    texts = ((each.path, _content(git, each.new)) for each in _among(run_path, base, snapshot, conflicts))
    return tuple(_of_lines(path, text) for path, text in texts if _MARK.search(text))


def keep_side(run_path: str, base: str, snapshot: str, conflicts: Sequence[Conflict], side: Side) -> str:
    """`snapshot` is a merge into `base`. What merged cleanly stays."""
    git, whole = snapshot_store.store_of(run_path), {each.path for each in conflicts if each.whole}
    changes = []
    for each in _among(run_path, base, snapshot, conflicts):
        if shown(each.path) in whole:
            changes += [each._replace(new=each.old)] if side is Side.EARLIER else []
        elif _is_file(each.new):
            text = _MARKED.sub(lambda marked: marked[side.value], _content(git, each.new))
            changes.append(each._replace(new=_stored(git, each.new.split()[0], text)))
    return tree_with(run_path, snapshot, changes)


def tree_with(run_path: str, tree: str, changes: Iterable[Transition]) -> str:
    with file_errors("merge the project"), snapshot_store.indexed(snapshot_store.store_of(run_path)) as git:
        git.run("read-tree", tree)
        # Removals sort first, so that a file can take a folder's place.
        git.update_index(sorted(f"{each.new}\t{each.path}" for each in changes), "--index-info")
        return git.line("write-tree")


def _merge_file(git: Git, earlier: Transition, later: Transition) -> tuple[Transition, Conflict | None]:
    whole = later, Conflict(path=shown(later.path), whole=True)
    if not (_is_file(earlier.new) and _is_file(later.new)):
        return whole
    (old_mode, old), (mode, new), (other_mode, other) = map(str.split, (later.old, later.new, earlier.new))
    mode = other_mode if mode == old_mode else mode
    if old in (new, other):
        return later._replace(new=f"{mode} {other if new == old else new}"), None
    texts = [_content(git, each) for each in (earlier.new, later.old, later.new)]
    if any(b"\0" in text for text in texts):
        return whole
    with file_errors("merge the project"), snapshot_store.scratch_in(git.folder) as scratch:
        files = [Path(scratch, str(number)) for number in range(3)]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text)
        try:
            git.run("merge-file", "-L", _EARLIER, "-L", "base", "-L", _LATER, *map(str, files))
            conflict = None
        except GitFailed:
            # Its status is the number of conflicts. A real failure leaves no mark.
            if not _MARK.search(marked := files[0].read_bytes()):
                raise
            conflict = _of_lines(later.path, marked)
        return later._replace(new=_stored(git, mode, files[0].read_bytes())), conflict


def _files_and_folders(earlier: Iterable[Transition], later: Iterable[Transition]) -> list[str]:
    """The paths at which one side has a file where the other has a folder, and those inside that folder."""
    first, second = ({each.path for each in side if int(each.new.split()[0])} for side in (earlier, later))
    found = set()
    for inner, outer in ((first, second), (second, first)):
        for path in inner:
            if files := outer.intersection(map(str, PurePosixPath(path).parents)):
                found |= {path, *files}
    return sorted(found)


def _among(run_path: str, base: str, snapshot: str, conflicts: Sequence[Conflict]) -> Iterator[Transition]:
    paths = {each.path for each in conflicts}
    changes = transitions_between(run_path, base, snapshot) if paths else []
    return (each for each in changes if shown(each.path) in paths)


def _of_lines(path: str, text: bytes) -> Conflict:
    marked = b"\n".join(each[0] for each in _MARKED.finditer(text))
    return Conflict(path=shown(path), lines=excerpt(marked.decode(errors="replace"), _SHOWN_CHARS))


def _is_file(entry: str) -> bool:
    return entry.startswith("100")


def _content(git: Git, entry: str) -> bytes:
    return git.run("cat-file", "blob", entry.split()[1]) if _is_file(entry) else b""


def _stored(git: Git, mode: str, content: bytes) -> str:
    return f"{mode} {os.fsdecode(git.run('hash-object', '-w', '--stdin', feed=content)).strip()}"
