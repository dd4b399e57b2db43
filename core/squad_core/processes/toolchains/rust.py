"""Rust: the operator's toolchains and downloaded crates, read-only, and a target folder for each tree."""

import json
import os
import shutil
import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path

from squad_core.files.disk import open_regular
from squad_core.model.errors import InvalidInput
from squad_core.model.limits import DEFINITION_BYTES
from squad_core.processes.toolchains.contract import (
    Provision,
    Workspace,
    home_folder,
    locate,
    make_once,
    read_only,
    writable_folder,
)

_DOWNLOADS = ("registry/index", "registry/cache", "git")
_SOURCE_KEYS = (
    "replace-with",
    "registry",
    "index",
    "directory",
    "local-registry",
    "git",
    "branch",
    "tag",
    "rev",
)


def provide(workspace: Workspace) -> Provision:
    if not (cargo := locate("cargo", workspace)):
        return Provision()
    theirs, rustup = home_folder("CARGO_HOME", ".cargo"), home_folder("RUSTUP_HOME", ".rustup")
    shown = [cargo.parent, cargo.resolve().parent, theirs / "bin", *(theirs / each for each in _DOWNLOADS)]
    shown += [rustup / "toolchains", rustup / "settings.toml"]
    if (libraries := cargo.resolve().parent.with_name("lib")).joinpath("rustlib").is_dir():
        shown.append(libraries)
    _lend_lock_file(workspace)
    home = (workspace.installed if workspace.writable else workspace.local) / "cargo"
    # Cargo judges by time stamps, so with a target folder in common one tree would run another's build.
    target = workspace.local / "cargo-target"
    variables = {
        "CARGO_HOME": str(make_once(home, partial(_make_home, theirs, workspace.tree))),
        "CARGO_TARGET_DIR": str(target),
        "CARGO_NET_OFFLINE": "true",
        "RUSTUP_HOME": str(rustup),
        "RUSTUP_AUTO_INSTALL": "0",
    }
    if toolchain := os.environ.get("RUSTUP_TOOLCHAIN"):
        variables["RUSTUP_TOOLCHAIN"] = toolchain
    mounts = [*read_only(*shown), writable_folder(home), writable_folder(target)]
    return Provision(mounts, [cargo.parent, theirs / "bin"], variables)


def _lend_lock_file(workspace: Workspace) -> None:
    """A library often ignores its lock file, which names the versions that the operator has downloaded."""
    with suppress(OSError, InvalidInput), open_regular(workspace.tree / ".gitignore") as ignored:
        if {b"Cargo.lock", b"/Cargo.lock"} & set(ignored.read(DEFINITION_BYTES).split()):
            versions = (workspace.project / "Cargo.lock").read_bytes()
            with open(workspace.tree / "Cargo.lock", "xb") as lock:
                lock.write(versions)


def _make_home(theirs: Path, tree: Path, home: Path) -> None:
    """Cargo keeps its locks here, unpacks the crates that the links lead to, and adds those that it downloads."""
    (home / "git").symlink_to(theirs / "git")
    # An index can be large, and most projects have no use for it.
    if any(next(tree.glob(f"{'*/' * depth}Cargo.toml"), None) for depth in range(4)):
        (home / "registry" / "index").mkdir(parents=True)
        for index in theirs.glob("registry/index/*/"):
            if (index / ".git").exists():
                (home / index.relative_to(theirs)).symlink_to(index)
            else:
                shutil.copytree(index, home / index.relative_to(theirs))
        for crates in theirs.glob("registry/cache/*/"):
            shutil.copytree(crates, home / crates.relative_to(theirs), copy_function=os.symlink)
    (home / "config.toml").write_text(_sources(theirs), "utf-8")


def _sources(theirs: Path) -> str:
    """Of the operator's settings, only where crates come from: a mirror's are filed under its address."""
    lines = []
    for file in (theirs / "config", theirs / "config.toml"):
        with suppress(OSError, ValueError, AttributeError):
            settings = tomllib.loads(file.read_text("utf-8-sig"))
            for table in ("source", "registries"):
                for name, source in settings.get(table, {}).items():
                    lines += [
                        f"{table}.{json.dumps(name)}.{key} = {json.dumps(value)}\n"
                        for key, value in source.items()
                        # An address with an @ may hold a password.
                        if key in _SOURCE_KEYS and ("@" not in str(value) or "://git@" in str(value))
                    ]
            break
    return "".join(lines)
