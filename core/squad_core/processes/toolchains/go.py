"""Go: the operator's installation and module cache, read-only, and a build cache for the project."""

import os
from contextlib import suppress
from pathlib import Path

from squad_core.processes.toolchains.contract import (
    Mount,
    Provision,
    Workspace,
    home_folder,
    locate,
    read_only,
    writable_folder,
)

_BUILD_SETTINGS = ("CGO_ENABLED", "GOEXPERIMENT", "GOFLAGS", "GOTOOLCHAIN")


def provide(workspace: Workspace) -> Provision:
    if not (go := locate("go", workspace)):
        return Provision()
    # `go env` is not asked, since every go command writes counters into the home directory.
    settings = _saved_settings() | {name: value for name, value in os.environ.items() if value}
    roots = (go.resolve().parent.parent, Path(settings.get("GOROOT", "/")), Path("/snap/go/current"))
    if not (root := next((each for each in roots if (each / "src" / "runtime").is_dir()), None)):
        return Provision()
    first_path = Path(settings.get("GOPATH", "").partition(os.pathsep)[0] or os.path.expanduser("~/go"))
    modules = Path(settings.get("GOMODCACHE") or first_path / "pkg" / "mod").absolute()
    built = writable_folder(workspace.cache / "go-build")
    mounts = [*read_only(root, modules, first_path.absolute() / "bin"), built]
    # The clones behind private modules keep their addresses, which may hold a password.
    if (clones := modules / "cache" / "vcs").is_dir():
        mounts.append(Mount(clones))
    variables = {"GOMODCACHE": str(modules), "GOCACHE": str(built.at), "GOPROXY": "off"}
    variables |= {name: settings[name] for name in _BUILD_SETTINGS if name in settings}
    return Provision(mounts, [root / "bin", first_path.absolute() / "bin"], variables)


def _saved_settings() -> dict[str, str]:
    """What `go env -w` wrote."""
    file = Path(os.environ.get("GOENV") or home_folder("XDG_CONFIG_HOME", ".config") / "go" / "env")
    with suppress(OSError):
        pairs = (line.partition("=") for line in os.fsdecode(file.read_bytes()).splitlines())
        return {name: value for name, _, value in pairs}
    return {}
