"""Runs a command under bubblewrap: named folders, no network, and an allow-listed environment."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from squad_core.model.settings import Settings
from squad_core.processes import child, mounts
from squad_core.processes.child import Sink
from squad_core.processes.mounts import Place
from squad_core.processes.watchdog import SHELL

__all__ = ["Place", "Sink", "problem", "run"]

_CONFINEMENT = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
# One pipe keeps the two streams in order, and a missing program is exit 127 with or without the sandbox.
_MERGED = (SHELL, "-c", 'exec "$@" 2>&1', "sh")
_INHERITED = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_found: str | None = None


async def problem() -> str:
    """Why no sandbox works here, and what to do about it. Empty if one does."""
    global _found
    if _found is None:
        _found = await _try()
    return _found


async def run(
    command: Sequence[str],
    place: Place,
    *,
    lock: Path,
    output: Sink,
    confined: bool = True,
    variables: Mapping[str, str] | None = None,
) -> int:
    """The exit code. Both streams go to `output`. Unconfined, the command has the operator's rights."""

    async def start(prefix: Sequence[str], home: Path, scratch: Path) -> int:
        return await child.run(
            [*prefix, *_MERGED, *command],
            folder=place.copy or place.folder,
            environment=_environment(place, home, scratch, confined) | dict(variables or {}),
            lock=lock,
            stdout=output,
            stderr=output,
        )

    if confined:
        if not (bubblewrap := shutil.which("bwrap")):
            raise child.CannotStart(_missing())
        prefix = [os.path.abspath(bubblewrap), *_CONFINEMENT, *mounts.arguments(place), "--"]
        return await start(prefix, mounts.HOME, Path("/tmp"))
    with tempfile.TemporaryDirectory(prefix="agent-squad-", ignore_cleanup_errors=True) as private:
        return await start([], Path(private), Path(private))


def _environment(place: Place, home: Path, scratch: Path, confined: bool) -> dict[str, str]:
    venv, shown = mounts.venv_of(place.project), mounts.read_paths(place.settings)
    own = [
        each
        for each in map(Path, os.get_exec_path())
        if each.is_absolute() and (not confined or any(map(each.is_relative_to, shown)))
    ]
    path = [*([venv / "bin"] if venv else []), Path(sys.executable).parent, *own, *_SYSTEM_PATH]
    return {
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **({"VIRTUAL_ENV": str(venv)} if venv else {}),
        **({"PYTHONPATH": copied} if not confined and (copied := _editable_paths(place, venv)) else {}),
        "PATH": os.pathsep.join(dict.fromkeys(map(str, path))),
        "HOME": str(home),
        "TMPDIR": str(scratch),
        "TERM": "dumb",
        "NO_COLOR": "1",
        # With this set, the command line acts as an agent, which cannot approve anything.
        "AGENT_SQUAD_STEP": place.folder.name,
        "PYTHONUNBUFFERED": "1",
        # Caches would otherwise end up in the patch, or among the step's files.
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_ADDOPTS": shlex.join(["-o", f"cache_dir={scratch}/pytest-cache"]),
        "RUFF_CACHE_DIR": f"{scratch}/ruff-cache",
        "MYPY_CACHE_DIR": f"{scratch}/mypy-cache",
        "HYPOTHESIS_STORAGE_DIRECTORY": f"{scratch}/hypothesis",
        "COVERAGE_FILE": f"{scratch}/coverage",
        "GIT_OPTIONAL_LOCKS": "0",
    }


def _editable_paths(place: Place, venv: Path | None) -> str:
    """With nothing mounted over the operator's tree, an editable install would have tests pass on that tree."""
    if not (place.project and place.copy):
        return ""
    tree, named = Path(place.project.path), []
    for file in sorted((venv or Path(sys.prefix)).glob("lib/python*/site-packages/*.pth")):
        named += [
            Path(line).resolve()
            for line in os.fsdecode(file.read_bytes()).splitlines()
            if line.startswith("/")
        ]
        # Setuptools maps a flat project by a hook, and names no folder.
        named += [tree] if file.name.startswith("__editable__") else []
    inside = (place.copy / each.relative_to(tree) for each in named if each.is_relative_to(tree))
    return os.pathsep.join(dict.fromkeys(map(str, inside)))


def _missing() -> str:
    if sys.platform != "linux":
        return "The sandbox needs bubblewrap, which exists only on Linux. Use a Linux machine or container."
    return "bubblewrap is not installed. Install it, for example with: sudo apt install bubblewrap"


async def _try() -> str:
    said = bytearray()
    with tempfile.TemporaryDirectory(prefix="agent-squad-") as name:
        folder = Path(name, "step")
        folder.mkdir()
        place = Place(folder, None, None, False, (), Path(name), Settings())
        try:
            code = await run(["true"], place, lock=Path(name, "lock"), output=said.extend)
        except child.CannotStart as error:
            return str(error)
    if code == 0:
        return ""
    why = said.decode(errors="replace").strip() or f"exit code {code}"
    return (
        f"bubblewrap cannot make a sandbox here ({why}). Allow it user namespaces: on Ubuntu with an"
        " AppArmor profile for bwrap, in a container with a security profile that permits them."
    )
