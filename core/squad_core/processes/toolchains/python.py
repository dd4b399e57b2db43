"""Python: the operator's environment, read-only, under one of the run's own that takes what agents install."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from squad_core.files.disk import open_regular
from squad_core.model.errors import InvalidInput
from squad_core.processes.toolchains.contract import (
    Mount,
    Provision,
    Workspace,
    hidden_files,
    home_folder,
    locate,
    make_once,
    read_only,
)

_VENVS = (".venv", "venv", "env", ".env")
_INSTALLATION = ("bin", "lib", "lib64", "include")
_CONFIG = "pyvenv.cfg"
_PACKAGES = "lib/*/site-packages"
_BELOW = Path("/tmp/.environment")
"""Where a sandbox shows the operator's virtual environment, since the run's own takes its place."""
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?")
_SCRIPT = re.compile(rb"#!(?:.*/(?:python|pypy)(?!2)[\d.]*t?\n|/bin/sh\n'''exec' .*python.*\n' '''\n)")
"""The two openings that installers give a script. The second is for a path that is long or has a space."""


def provide(workspace: Workspace) -> Provision:
    venvs = (workspace.project / name for name in _VENVS)
    if venv := next((each for each in venvs if (each / _CONFIG).is_file()), None):
        python = venv / "bin" / "python"
    else:
        python = locate("python3", workspace) or Path(sys.executable)
        venv = python.parent.parent if (python.parent.parent / _CONFIG).is_file() else None
    # Its links differ with and without a sandbox.
    own = workspace.installed / ("python" if workspace.confined else "python-unconfined")
    if venv:
        below = _BELOW if workspace.confined else venv
        make_once(own, partial(_over_venv, venv, below))
        seen, packages = venv if workspace.confined else own, list(venv.glob(_PACKAGES))
        mounts = [*read_only(*installation(venv)), Mount(below, venv)]
        mounts += [Mount(at, own, workspace.writable) for at in (venv, venv.resolve())]
        mounts += [each._replace(at=below / each.at.name) for each in hidden_files(venv / "pip.conf")]
        folders = [seen / "bin"]
    else:
        python, user = python.resolve(), home_folder("PYTHONUSERBASE", ".local")
        make_once(own, partial(_over_installation, python, user))
        seen, packages = own, [*user.glob(_PACKAGES), *python.parent.parent.glob(_PACKAGES)]
        mounts = [
            *read_only(*installation(python.parent.parent), *packages),
            Mount(own, own, workspace.writable),
        ]
        folders = [own / "bin", python.parent]
    tools = [found.resolve() for name in ("uv", "ruff") if (found := locate(name, workspace))]
    tools = [each for each in tools if not (venv and each.is_relative_to(venv.resolve()))]
    # `uv run` would take the packages below for missing, and download them all again.
    variables = {"VIRTUAL_ENV": str(seen), "UV_PROJECT_ENVIRONMENT": str(seen), "UV_NO_SYNC": "1"}
    variables["UV_LINK_MODE"] = "copy"
    if not workspace.confined and (copied := _editable_paths(workspace, packages)):
        variables["PYTHONPATH"] = copied
    return Provision([*read_only(*tools), *mounts], [*folders, *(each.parent for each in tools)], variables)


def installation(prefix: Path) -> Iterator[Path]:
    """Only the working parts of the installation that this is or was made from: it may be ~/.local."""
    bases = {prefix}
    if (config := prefix / _CONFIG).is_file():
        pairs = (line.partition("=") for line in config.read_text(errors="replace").splitlines())
        bases = {Path(value.strip()).parent for name, _, value in pairs if name.strip() == "home"}
        bases |= {(prefix / "bin" / "python").resolve().parent.parent} - {prefix.resolve()}
    yield from (base / part for base in bases if base.is_absolute() for part in _INSTALLATION)


def own_interpreter() -> list[Mount]:
    """The Python that runs agent-squad."""
    prefix = Path(sys.prefix)
    if not (prefix / _CONFIG).is_file():
        return read_only(*installation(prefix))
    places = (prefix, prefix.resolve())
    return read_only(*places, *installation(prefix)) + hidden_files(*(each / "pip.conf" for each in places))


def _over_venv(venv: Path, below: Path, own: Path) -> None:
    """Nothing of the environment is run: it may have come with the repository."""
    shutil.copy(venv / _CONFIG, own)
    (own / "bin").mkdir()
    # Something to mount over, should this environment also be the one that runs agent-squad.
    (own / "pip.conf").touch()
    for program in venv.glob("bin/*"):
        if _INTERPRETER.fullmatch(program.name):
            shutil.copy(program, own / "bin", follow_symlinks=False)
        elif not _copy_script(program, own):
            (own / "bin" / program.name).symlink_to(below / "bin" / program.name)
    for packages in (each.relative_to(venv) for each in venv.glob(_PACKAGES)):
        _extend(own / packages, below / packages)
    (own / "lib64").symlink_to("lib")
    for name in ("share", "etc", "include"):
        if (venv / name).is_dir():
            shutil.copytree(venv / name, own / name, symlinks=True)


def _over_installation(python: Path, user: Path, own: Path) -> None:
    command = [str(python), "-I", "-B", "-m", "venv", "--without-pip", "--system-site-packages", str(own)]
    # An interpreter that cannot do this is still on PATH, and only installing fails.
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    for activate in own.glob("bin/[aA]ctivate*"):
        activate.unlink()
    for packages in own.glob(_PACKAGES):
        _extend(packages, user / packages.relative_to(own))
        for program in (*python.parent.iterdir(), *user.glob("bin/pip*"), *user.glob("bin/pytest")):
            _copy_script(program, own)


def _extend(packages: Path, other: Path) -> None:
    packages.mkdir(parents=True, exist_ok=True)
    (packages / "_operator.pth").write_text(f"import site; site.addsitedir({str(other)!a})\n")


def _copy_script(program: Path, own: Path) -> bool:
    """A script names its interpreter, and would not see the run's packages. False if it is no Python script."""
    with suppress(OSError, InvalidInput), open_regular(program.resolve()) as file:
        if opening := _SCRIPT.match(start := file.read(1024)):
            copy = own / "bin" / program.name
            copy.write_bytes(b"#!/usr/bin/env python3\n" + start[opening.end() :] + file.read())
            copy.chmod(0o755)
            return True
    return False


def _editable_paths(workspace: Workspace, packages: list[Path]) -> str:
    """With nothing mounted over the operator's tree, an editable install would have tests pass on that tree."""
    project, named = workspace.project, []
    for file in sorted(file for folder in packages for file in folder.glob("*.pth")):
        lines = os.fsdecode(file.read_bytes()).splitlines()
        named += [Path(line).resolve() for line in lines if line.startswith("/")]
        # Setuptools maps a flat project by a hook, and names no folder.
        named += [project] if file.name.startswith("__editable__") else []
    inside = (workspace.tree / each.relative_to(project) for each in named if each.is_relative_to(project))
    return os.pathsep.join(dict.fromkeys(map(str, inside)))
