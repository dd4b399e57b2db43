"""Applies a run's patch to the operator's work tree, or to a new branch: all of it or none."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path, PurePath

from squad_core.files.user_files import shown
from squad_core.locales import join, phrase
from squad_core.model.errors import InvalidInput, NotFound, Refused
from squad_core.model.projects import Project
from squad_core.projects import repository, snapshot_store
from squad_core.projects.git import Git, GitFailed, file_errors
from squad_core.projects.git_filters import Converter
from squad_core.projects.snapshot_store import mode_of

_APPLY = ("apply", "--cached", "--whitespace=nowarn")
_NAMED = 20
_AT_ONCE = 200
"""Paths on one command line."""


class AlreadyApplied(Refused):
    """The files are as the patch would leave them."""


def apply_patch(project: Project, patch: Path, branch: str = "", message: str = "") -> list[str]:
    """Returns the changed paths. With `branch`, it makes a commit with that message, and touches no file."""
    return _apply(project, patch, branch, message, trial=False)


def is_applied(project: Project, patch: Path, branch: str = "") -> bool:
    """Whether the work tree has the patch already or, with `branch`, HEAD has."""
    try:
        _apply(project, patch, branch, "", trial=True)
    except Refused as refusal:
        return isinstance(refusal, AlreadyApplied)
    return False


def _apply(project: Project, patch: Path, branch: str, message: str, trial: bool) -> list[str]:
    folder, patch = repository.project_folder(project.path), patch.absolute()
    if not patch.is_file():
        raise NotFound(
            phrase("The patch {patch} does not exist. Wait for the run to end.", patch=shown(patch))
        )
    if not patch.stat().st_size:
        raise Refused(phrase("The patch is empty: no file was changed, so there is nothing to apply."))
    with file_errors(phrase("apply the patch")), tempfile.TemporaryDirectory() as scratch:
        snapshot_store.create_git_directory(f"{scratch}/git", "sha256" if len(project.base) == 64 else "sha1")
        git = snapshot_store.over(f"{scratch}/git", folder)
        paths = _paths(git, patch)
        if branch:
            _to_branch(folder, patch, paths, branch, message, scratch, trial)
        else:
            _to_work_tree(git, patch, paths, trial)
    return [shown(path) for path in paths]


def _paths(git: Git, patch: Path) -> list[str]:
    try:
        # Read in both directions, a renamed file gives both of its names.
        paths = sorted(_paths_in(git, patch) | _paths_in(git, patch, "-R"))
    except GitFailed as error:
        raise InvalidInput(
            phrase("{patch} is not a whole patch. Check that it has not been edited.", patch=shown(patch))
        ) from error
    if outside := [path for path in paths if {"", ".", "..", ".git"} & set(path.casefold().split("/"))]:
        raise Refused(
            phrase(
                "The patch leads into .git or out of the project: {outside}. Nothing was changed.",
                outside=some_paths(outside),
            )
        )
    return paths


def _to_work_tree(git: Git, patch: Path, paths: list[str], trial: bool) -> None:
    """The result is made apart, from the files as they are now, and only then moved in."""
    present = snapshot_store.files_among(git.folder, paths)
    snapshot_store.add(git, present)
    _stage(git, patch, shown(git.folder), phrase("Undo your changes there"))
    results = git.entries("ls-files")
    if blocked := obstructed(git.folder, present, results):
        raise Refused(
            phrase(
                "A link, file or folder in {folder} is in the way of {blocked}. Nothing was changed."
                " Move it, or apply the patch to a new branch.",
                folder=shown(git.folder),
                blocked=some_paths(blocked),
            )
        )
    if not trial:
        swap(git, present, results)


def _to_branch(
    folder: str, patch: Path, paths: list[str], branch: str, message: str, scratch: str, trial: bool
) -> None:
    origin = repository.need_repository(folder, phrase("a branch"))
    ref = f"refs/heads/{branch}"
    unusable = branch.startswith("-") or branch == "HEAD" or "\0" in branch
    if unusable or origin.ask("check-ref-format", ref) is None:
        raise InvalidInput(
            phrase("{branch!r} cannot name a git branch. Use a name such as squad/fix.", branch=branch)
        )
    for taken in origin.line("for-each-ref", "--format=%(refname:lstrip=2)/", "refs/heads").splitlines():
        if taken.startswith(f"{branch}/") or f"{branch}/".startswith(taken):
            raise Refused(
                phrase(
                    "{folder} already has a branch {taken!r}. Choose another name.",
                    folder=shown(folder),
                    taken=taken[:-1],
                )
            )
    if not (head := origin.ask("rev-parse", "--verify", "--quiet", "HEAD")):
        raise Refused(
            phrase(
                "{folder} has no commit to branch from. Commit first, or apply to the work tree.",
                folder=shown(folder),
            )
        )
    prefix = origin.line("rev-parse", "--show-prefix")
    paths, where = [prefix + path for path in paths], phrase("HEAD of {folder}", folder=shown(folder))
    converter = Converter(origin, head, scratch)
    if inside := converter.in_submodules(paths):
        raise Refused(
            phrase(
                "The patch changes files of a submodule: {inside}. No branch was made."
                " Apply it to the work tree.",
                inside=some_paths(inside),
            )
        )
    converter.check_out(paths, unconverted=_originals(patch))
    _stage(converter.draft, patch, where, phrase("Commit the work that the run started from"), prefix)
    if (tree := converter.store(paths)) == origin.line("rev-parse", f"{head}^{{tree}}"):
        raise AlreadyApplied(
            phrase("The patch changes nothing that git stores in {where}. No branch was made.", where=where)
        )
    if trial:
        return
    author = origin.setting(*_identity(origin))
    author = author.setting("i18n.commitEncoding=UTF-8")
    commit = author.run("commit-tree", "-p", head, tree, feed=f"{message}\n".encode()).decode().strip()
    origin.run("update-ref", ref, commit, "")


def _stage(git: Git, patch: Path, where: str, remedy: str, prefix: str = "") -> None:
    """Applies the patch to the index."""
    apply = (*_APPLY, f"--directory={prefix}")
    fits = git.ask(*apply, "--check", str(patch)) is not None
    # Some patches fit in both directions, such as one that adds a line among equal lines.
    untouched = fits and _originals(patch) <= {
        entry.split()[1] for entry in git.entries("ls-files", "--stage")
    }
    after = before = git.line("write-tree")
    if untouched or git.ask(*apply, "--check", "--reverse", str(patch)) is None:
        if not fits:
            raise Refused(
                phrase(
                    "The patch conflicts with {where} in {paths}. Nothing was changed."
                    " {remedy}, or merge {patch} by hand.",
                    where=where,
                    paths=some_paths(_conflicts(git, patch, apply)),
                    remedy=remedy,
                    patch=shown(patch),
                )
            )
        git.run(*apply, str(patch))
        after = git.line("write-tree")
    if after == before:
        raise AlreadyApplied(
            phrase("The patch is already applied to {where}. Nothing was changed.", where=where)
        )


def _originals(patch: Path) -> set[str]:
    """The ids of the contents that the patch was made from."""
    with patch.open("rb") as lines:
        found = (re.match(rb"index (0*[1-9a-f][0-9a-f]*)\.\.", line) for line in lines)
        return {match[1].decode() for match in found if match}


def _conflicts(git: Git, patch: Path, apply: tuple[str, ...]) -> list[str]:
    """Halves the files until each that does not fit stands alone."""

    def among(paths: list[str]) -> Iterator[str]:
        only = ("--include=" + re.sub(r"[][*?\\]", r"\\\g<0>", path) for path in paths)
        if len(paths) <= _AT_ONCE and git.ask(*apply, "--check", *only, str(patch)) is not None:
            return
        if len(paths) == 1:
            yield paths[0]
        else:
            yield from among(paths[: len(paths) // 2])
            yield from among(paths[len(paths) // 2 :])

    paths = sorted(_paths_in(git, patch, apply[-1]))
    return list(islice(among(paths), _NAMED + 1)) or paths


def _paths_in(git: Git, patch: Path, *options: str) -> set[str]:
    return {line.split("\t", 2)[2] for line in git.entries("apply", "--numstat", *options, str(patch))}


def _identity(origin: Git) -> list[str]:
    own, usual = repository.personal(origin), snapshot_store.AUTHOR
    return [f"user.{key}={own.ask('config', f'user.{key}') or ours}" for key, ours in usual.items()]


def some_paths(paths: Sequence[str]) -> str:
    named = join(", ", map(shown, paths[:_NAMED]))
    return phrase("{paths} and more", paths=named) if len(paths) > _NAMED else named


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
    """Removes the scratch folder, unless it has the only copy of a file that could not be put back."""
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
