"""States of a project that no snapshot holds, such as a snapshot with some of a patch. The store is only read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from squad_core.locales import phrase
from squad_core.model.diffs import FileDiff, parse_diff
from squad_core.model.errors import Refused
from squad_core.projects import snapshot_store
from squad_core.projects.git import Git, GitFailed, file_errors

_PATCH = ("diff-tree", "-r", "--patch", "--no-ext-diff", "--no-textconv", "--binary", "--full-index")


class DraftTrees:
    """Makes trees from a run's snapshots and from patches, and patches between any of them."""

    def __init__(self, git: Git) -> None:
        self._git = git

    def patch(self, old: str, new: str, *options: str) -> bytes:
        return self._git.run(*_PATCH, *options, old, new)

    def files(self, old: str, new: str) -> list[FileDiff]:
        """With the hunks and renames that a diff to read has."""
        return parse_diff(self.patch(old, new, "-M").decode(errors="surrogateescape"))

    def kinds(self, old: str, new: str) -> list[tuple[str, str]]:
        """Each path that differs, and git's letter for how."""
        fields = self._git.entries("diff-tree", "-r", "--name-status", old, new)
        return list(zip(fields[1::2], fields[::2], strict=True))

    def with_patch(self, tree: str, patch: bytes) -> str:
        self._git.run("read-tree", tree)
        self._git.run("apply", "--cached", "--whitespace=nowarn", feed=patch)
        return self._git.line("write-tree")

    def with_files(self, tree: str, files: Sequence[FileDiff]) -> str:
        text = "".join(f"{line}\n" for file in files for line in file.patch())
        try:
            return self.with_patch(tree, text.encode(errors="surrogateescape"))
        except GitFailed as error:
            raise Refused(
                phrase(
                    "The chosen changes need one that is left out ({cause}). Nothing was changed.",
                    cause=error.cause,
                )
            ) from error


@contextmanager
def draft_trees(run_path: str, *snapshots: str) -> Iterator[DraftTrees]:
    """Its trees last as long as the block."""
    store = snapshot_store.store_of(run_path, *snapshots)
    objects = Path(store.folder, store.line("rev-parse", "--git-path", "objects"))
    with file_errors(phrase("read the patch")), TemporaryDirectory() as scratch:
        snapshot_store.create_git_directory(
            own := f"{scratch}/git", store.line("rev-parse", "--show-object-format")
        )
        Path(own, "objects/info").mkdir(exist_ok=True)
        Path(own, "objects/info/alternates").write_bytes(os.fsencode(objects))
        yield DraftTrees(snapshot_store.over(own, scratch).setting("core.fsync=none"))
