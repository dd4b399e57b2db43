"""Names the files under a folder: all of them, or those that git would not ignore."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from squad_core.model.errors import InvalidInput

_GIT_S = 20


def everything(start: Path) -> Iterator[str]:
    """Relative to `start`."""
    for parent, folders, names in os.walk(start):
        folders[:] = sorted(each for each in folders if each != ".git")
        inner = Path(parent).relative_to(start)
        yield from (str(inner / each) for each in sorted(names))


def unignored(root: Path, start: Path) -> Iterator[str]:
    """Relative to `start`, which lies in the work tree `root`. An ignored folder is listed when named."""
    prefix = "".join(f"{each}/" for each in start.relative_to(root).parts)
    names = [
        each.removeprefix(prefix)
        for each in _ask_git(root, "ls-files", "-oz", "--exclude-standard")
        if each.startswith(prefix)
    ]
    if prefix and not names:
        yield from everything(start)
    for name in names:
        # Git does not look into a repository inside another.
        if not name or name.endswith("/"):
            yield from (name + each for each in everything(start / name))
        else:
            yield name


def is_ignored(root: Path, path: Path) -> bool:
    """By the work tree's own .gitignore files."""
    return bool(
        _ask_git(root, "check-ignore", "-z", "--stdin", feed=b"./" + os.fsencode(path.relative_to(root)))
    )


def _ask_git(root: Path, *arguments: str, feed: bytes = b"") -> list[str]:
    """With an empty git directory of its own, so that no configuration that an agent wrote is read."""
    with tempfile.TemporaryDirectory(prefix="agent-squad-") as empty:
        for name in ("objects", "refs"):
            Path(empty, name).mkdir()
        Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
        try:
            listed = subprocess.run(
                ["git", f"--git-dir={empty}", f"--work-tree={root}", *arguments],
                cwd=root,
                env={
                    "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
                    "GIT_CONFIG_NOSYSTEM": "1",
                },
                input=feed,
                capture_output=True,
                timeout=_GIT_S,
            )
            # check-ignore exits 1 for "no".
            if listed.returncode != 1:
                listed.check_returncode()
        except subprocess.SubprocessError:
            raise InvalidInput(
                "git could not list the project. Check that each .gitignore is a file."
            ) from None
    return os.fsdecode(listed.stdout).split("\0")[:-1]
