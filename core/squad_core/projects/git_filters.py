"""Converts between files as a work tree has them and as its repository stores them, by the user's own git."""

import os
import shutil
import tempfile
from collections.abc import Collection, Container, Iterable
from dataclasses import replace
from pathlib import Path

from squad_core.locales import phrase
from squad_core.model.errors import Refused
from squad_core.projects import snapshot_store
from squad_core.projects.git import Git, GitFailed

_ATTRIBUTES = ".gitattributes"
_REGULAR, _SUBMODULE = "100", "160"
"""How their modes begin."""


class Converter:
    """Applies the user's git filters: a patch holds work tree bytes, so a draft commit is converted there and back."""

    def __init__(self, origin: Git, head: str, scratch: str) -> None:
        top = origin.line("rev-parse", "--show-toplevel")
        git = replace(origin, folder=top).setting("core.sparseCheckout=false", "index.sparse=false")
        self._head, self._scratch = head, scratch
        self._user = _as_user(git).using(GIT_INDEX_FILE=f"{scratch}/stored-index")
        own = f"{scratch}/draft"
        snapshot_store.create_git_directory(own, git.line("rev-parse", "--show-object-format"))
        Path(own, "objects/info").mkdir()
        objects = Path(top, git.line("rev-parse", "--git-path", "objects"))
        Path(own, "objects/info/alternates").write_bytes(os.fsencode(objects))
        self._verbatim = snapshot_store.over(own, top).setting("core.fileMode=false")
        self.draft = git.using(GIT_INDEX_FILE=f"{own}/index", GIT_OBJECT_DIRECTORY=f"{own}/objects")
        self.draft.run("read-tree", head)

    def in_submodules(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that lie in submodules, which no commit of this repository can hold."""
        folders = tuple(f"{path}/" for path in _indexed(self.draft, _SUBMODULE))
        return [path for path in paths if path.startswith(folders)]

    def check_out(self, paths: Iterable[str], unconverted: Container[str]) -> None:
        """Gives these files of the draft their work tree form, but for those whose id is `unconverted`."""
        stored = _indexed(self.draft, _REGULAR)
        wanted = {path for path in paths if path in stored and stored[path] not in unconverted}
        present = snapshot_store.files_among(self._user.folder, wanted)
        self._user.run("read-tree", self._head)
        _convert(self._user, present, "update-index", "--info-only")
        cleaned = _indexed(self._user, _REGULAR)
        # A fresh checkout need not give the bytes that the work tree has, such as its mixed line endings.
        unchanged = {path for path in present if cleaned.get(path) == stored[path]}
        snapshot_store.add(self._verbatim, unchanged)
        fresh = tempfile.mkdtemp(dir=self._scratch)
        self._user.run("read-tree", self._head)
        _convert(self._user, wanted - unchanged, "checkout-index", f"--prefix={fresh}/")
        snapshot_store.add(_in_folder(self._verbatim, fresh), wanted - unchanged)

    def store(self, paths: Collection[str]) -> str:
        """Adds these paths of the draft to the commit's files as `git add` would, and returns the tree."""
        kept = set(self.draft.entries("ls-files")).intersection(paths)
        removed = set(paths) - kept
        rules = {path for path in kept if os.path.basename(path) == _ATTRIBUTES}
        self._user.run("read-tree", self._head)
        snapshot_store.forget(self._user, removed)
        filtered = _filtered(self._work_tree(kept, removed), kept)
        # A filter's program may be a file of the project. It must be the operator's version that runs.
        for group in filter(None, (kept - filtered, filtered)):
            _convert(self._work_tree(group | rules, removed), group, "update-index", "--add", "--replace")
        return self._user.line("write-tree")

    def _work_tree(self, paths: Collection[str], removed: Container[str]) -> Git:
        """The user's git in a temporary work tree: these files of the draft, and links to the real others."""
        root = tempfile.mkdtemp(dir=self._scratch)
        _in_folder(self._verbatim, root).run("checkout-index", "-z", "--stdin", feed=_listing(paths))
        for folder in [os.path.relpath(each, root) for each, _, _ in os.walk(root)]:
            real = Path(self._user.folder, folder)
            for name in os.listdir(real) if real.is_dir() else ():
                path = os.path.normpath(f"{folder}/{name}")
                if path in removed or os.path.lexists(f"{root}/{path}"):
                    continue
                if name == _ATTRIBUTES and (real / name).is_file():
                    # Git does not read attributes through a link.
                    shutil.copy(real / name, f"{root}/{path}", follow_symlinks=False)
                else:
                    os.symlink(real / name, f"{root}/{path}")
        git_directory = self._user.line("rev-parse", "--absolute-git-dir")
        return _in_folder(self._user, root).using(GIT_DIR=git_directory)


def _as_user(git: Git) -> Git:
    """With all of the user's configuration, and the variables that their filters may need. No hook runs."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG_", "GIT_ATTR_", "GIT_LFS_"))
    }
    return replace(git, variables={"GIT_ATTR_NOSYSTEM": "0", **variables})


def _in_folder(git: Git, folder: str) -> Git:
    return replace(git, folder=folder).using(GIT_WORK_TREE=folder)


def _indexed(git: Git, kind: str) -> dict[str, str]:
    """The id of each path of that kind in the index."""
    entries = (entry.split("\t", 1) for entry in git.entries("ls-files", "--stage"))
    return {path: details.split()[1] for details, path in entries if details.startswith(kind)}


def _filtered(git: Git, paths: Iterable[str]) -> set[str]:
    fields = os.fsdecode(git.run("check-attr", "-z", "--stdin", "filter", feed=_listing(paths))).split("\0")
    return {path for path, name in zip(fields[:-1:3], fields[2::3], strict=True) if name != "unspecified"}


def _convert(git: Git, paths: Collection[str], *command: str) -> None:
    try:
        if paths:
            git.run(*command, "-z", "--stdin", feed=_listing(paths))
    except GitFailed as error:
        raise Refused(
            phrase(
                "Git could not convert the patch's files, so no branch was made: {cause}."
                " Mend that, or apply the patch to the work tree.",
                cause=error.cause,
            )
        ) from error


def _listing(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in sorted(paths)))
