"""What a toolchain is told and what it answers, and the means that all of them use."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from squad_core.files.disk import remove_tree

_VERSION_MANAGERS = ("pyenv", "nodenv", "goenv", "asdf", "mise", "volta")
_ANSWER_S = 30


class Mount(NamedTuple):
    at: Path
    source: Path | None = None
    """None for an empty private folder."""
    writable: bool = False


class Workspace(NamedTuple):
    """The folders of a command that works on a project."""

    project: Path
    """The operator's own tree. It is only read."""
    tree: Path
    """The copy that the command works in."""
    writable: bool
    """Whether the command may change the copy, and with that the run's packages."""
    confined: bool
    """Without a sandbox nothing is mounted, and the copy is seen where it is."""
    local: Path
    """For this tree alone."""
    installed: Path
    """For all the steps and checks of this run."""
    cache: Path
    """For all the runs on this project."""


class Provision(NamedTuple):
    mounts: Sequence[Mount] = ()
    """Those whose source does not exist are left out."""
    path: Sequence[Path] = ()
    variables: Mapping[str, str] = {}


def read_only(*paths: Path) -> list[Mount]:
    return [Mount(each, each) for each in paths]


def writable_folder(path: Path) -> Mount:
    path.mkdir(parents=True, exist_ok=True)
    return Mount(path, path, writable=True)


def hidden_files(*paths: Path) -> list[Mount]:
    return [Mount(each, Path(os.devnull)) for each in paths if each.is_file()]


def home_folder(variable: str, default: str) -> Path:
    """A tool's folder: where the operator's variable says, or else in its usual place under the home directory."""
    return Path(os.path.abspath(os.environ.get(variable) or os.path.expanduser(f"~/{default}")))


def make_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """The folder appears whole or not at all. Commands may write it afterwards, so we never do again."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                remove_tree(draft := f"{folder}.draft")
                os.mkdir(draft)
                fill(Path(draft))
                os.rename(draft, folder)
    return folder


def locate(name: str, workspace: Workspace) -> Path | None:
    """The program that the operator's shell would start in the project, past a version manager's shim."""
    search = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    found = shutil.which(name, path=search)
    if found is None:
        return None
    root = Path(found).parent.parent
    if (manager := root.name.removeprefix(".")) in _VERSION_MANAGERS:
        program = shutil.which(manager, path=os.pathsep.join([str(root / "bin"), search]))
        return _ask(program, name, workspace.project, workspace.installed) if program else None
    return Path(found)


@lru_cache(256)
def _ask(manager: str, name: str, project: Path, run: Path) -> Path | None:
    """A manager takes a tenth of a second to answer, so each `run` asks once."""
    try:
        answer = subprocess.run(
            [manager, "which", name],
            cwd=project if project.is_dir() else "/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ANSWER_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    found = Path(os.fsdecode(answer.stdout.strip()))
    return found if found.is_absolute() else None
